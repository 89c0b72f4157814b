/* timing.h: times a question on the server, on DuckDB and at the floor, and checks every answer. Each is run up to
 * --repeats times, but not again once its runs have taken five seconds, and the least time counts. */
#pragma once

#include "check/verdict.h"
#include "scans/peer.h"
#include "scans/truth.h"
#include "target/meter.h"

/* The store that the questions are about. */
typedef struct {
    target *target;
    truth_subject subject;
    int64_t requests; /* Each request so far extends the next one's range by a nanosecond. */
} timed_store;

typedef struct {
    verdict verdict;
    error problem; /* This says what went wrong, unless the verdict is VERDICT_RIGHT. */
    /* These are the least times and the greatest peaks of the runs. They are NaN unless the verdict is VERDICT_RIGHT.
     */
    double wall_seconds;
    meter_reading used;
} timing;

/* Returns a step that gives a chart of all these rows at most 300 points. */
int64_t timing_step_ns(const workload *w, uint64_t rows);

/* Whatever goes wrong with the question becomes its verdict; this fails only if the run cannot go on. */
bool timing_of_server(timed_store *store, const asking *a, const truth *want, timing *out, error *err);
/* Fails with ERR_CORRUPT if DuckDB's answer is not `want`: then the files do not hold what was sent, or the two were
 * not asked the same question. */
bool timing_of_peer(const options *o, peer *p, const question *q, const truth *want, double *cpu_seconds, error *err);
bool timing_of_floor(const options *o, const segment_files *files, double *cpu_seconds, error *err);
