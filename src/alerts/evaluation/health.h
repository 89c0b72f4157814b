/* health.h: how the server itself is doing: how full its disk is, and what it has lately refused. */
#pragma once

#include "alerts/config/options.h"

/* The refusals of one cause between two samples. */
typedef struct {
    int64_t time_ns;
    const char *cause;
    uint64_t count;
} refusal_event;

typedef struct {
    bool writable; /* If not, `problem` says why. */
    error problem;
    size_t disk_bytes, free_bytes, reserved_bytes; /* The first two are 0 if the file system cannot be asked. */
    size_t losses;                                 /* See engine_stats. */
    buffer refused;                                /* Holds each refusal_event, oldest first. */
    uint64_t totals[ALERTS_CAUSES_MAX];            /* The server's count of each cause at the last sample. */
    int64_t sampled_ns;
} server_health;

/* Brings `h` up to date; a zeroed one is ready for its first sample. The refusals since the last sample are added as
 * events, unless that sample is older than `max_gap_ns`. */
void health_sample(server_health *h, const alerts_options *server, int64_t now_ns, int64_t max_gap_ns);
/* Returns false if there is no memory. Free `out` either way. */
bool health_copy(const server_health *h, server_health *out);
void health_free(server_health *h);

/* Returns the percentage of the file system that Pintail cannot write to, which is 100 when ingest stops. It is NaN if
 * it is not known. */
double health_disk_percent(const server_health *h);
