/* load.h: sends a stream's rows to a server over several connections, each on a thread of its own. */
#pragma once

#include "load/request_builder.h"
#include "load/stream.h"
#include "target/target.h"

typedef struct {
    size_t batch, connections;
    uint64_t rows;       /* It ends after this many, */
    int64_t duration_ns; /* or, unless this is 0, once it has run this long. */
    double rate;         /* Rows a second, or 0 for as fast as they are taken. */
    /* If NULL, each request is built when it is due, sent again for as long as the server says that it is busy, and
     * entered in the ledger; any other failure ends the load. Otherwise these are sent in a circle, once each time, and
     * failures are only counted. */
    const request_pool *pool;
} load_plan;

typedef struct {
    uint64_t rows; /* Acknowledged. */
    uint64_t requests;
    uint64_t refused; /* With 429 or 503. */
    uint64_t failed;  /* In any other way, so that their rows may or may not be stored. */
    int64_t elapsed_ns;
    double p50_ms, p99_ms; /* Of the acknowledged requests. */
} load_totals;

typedef struct load load;

bool load_start(stream *s, const target *t, const load_plan *plan, load **out, error *err);
/* True once the load has ended. */
bool load_wait(load *l, int64_t timeout_ns);
/* Ends the load early, after the requests in flight. */
void load_stop(load *l);
uint64_t load_rows(load *l);
/* Every row that is older than this time has been acknowledged. */
int64_t load_acknowledged_before_ns(load *l);
/* Waits for the end, and frees the load. */
bool load_finish(load *l, load_totals *totals, error *err);
