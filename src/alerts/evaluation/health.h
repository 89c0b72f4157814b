/* health.h: how the server itself is doing: its disk, and what it has lately refused. */
#pragma once

#include "alerts/alerts.h"

typedef struct {
    int64_t time_ns;
    const char *cause;
    uint64_t count;
} refusal_event;

typedef struct {
    bool writable; /* If not, `problem` says why. */
    error problem;
    size_t disk_bytes, free_bytes, reserved_bytes; /* All 0 if the file system cannot be asked. */
    size_t losses;                                 /* As in engine_stats. */
    buffer refused;                                /* Of refusal_event, oldest first. */
    uint64_t totals[ALERTS_CAUSES_MAX];
    int64_t sampled_ns;
} server_health;

/* Zero is ready for its first sample. Refusals count from the sample before, unless that is older than `max_gap_ns`. */
void health_sample(server_health *v, const alerts_options *server, int64_t now_ns, int64_t max_gap_ns);
bool health_copy(const server_health *v, server_health *out);
void health_free(server_health *v);

/* The share of the file system that Pintail cannot write to: 100 when ingest stops. NaN if it is not known. */
double health_disk_percent(const server_health *v);
