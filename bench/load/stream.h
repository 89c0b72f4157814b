/* stream.h: one signal's workload, with how much of it has been sent and acknowledged. */
#pragma once

#include "harness/options.h"
#include "workload/request_list.h"

typedef struct {
    signal_kind signal;
    workload *workload;
    request_list acknowledged;
    uint64_t next_row; /* The next request starts at this row. */
} stream;

/* A run that cannot know how many rows it will send plans for this many, which dates a fleet far enough back that it
 * does not run into the future. */
#define STREAM_OPEN_ENDED 1000000000

/* Returns the workload that the options ask for. A fleet is dated so that row number `planned_rows` falls at the
 * present time. */
workload_config stream_plan(const options *o, signal_kind signal, uint64_t planned_rows);
/* Creates the workload. Call stream_close whether or not this succeeds. */
bool stream_open_planned(stream *s, const workload_config *config, error *err);
/* Does the same for the workload that stream_plan gives. */
bool stream_open(stream *s, const options *o, signal_kind signal, uint64_t planned_rows, error *err);
void stream_close(stream *s);

/* Returns a generous estimate of the disk space that `rows` rows take in the server. */
double stream_disk_bytes(const stream *s, uint64_t rows);
