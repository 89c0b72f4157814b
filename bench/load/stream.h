/* stream.h: one signal's workload, and how much of it has been sent and acknowledged. */
#pragma once

#include "harness/options.h"
#include "workload/request_list.h"

typedef struct {
    signal_kind signal;
    workload *workload;
    request_list acknowledged;
    uint64_t next_row;
} stream;

/* For a run that cannot know its rows: it dates a fleet far enough back not to run into the future. */
#define STREAM_OPEN_ENDED 1000000000

/* A fleet is dated so that row number `planned_rows` falls now. Close it whether or not it opens. */
bool stream_open(stream *s, const options *o, signal_kind signal, uint64_t planned_rows, error *err);
void stream_close(stream *s);

/* A generous guess at what `rows` take on disk. */
double stream_disk_bytes(const stream *s, uint64_t rows);
