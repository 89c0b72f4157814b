/* load.h: sends a stream's rows to a server over several connections, each on a thread of its own. */
#pragma once

#include "load/request_builder.h"
#include "load/stream.h"
#include "target/target.h"

typedef struct {
    size_t batch, connections; /* `batch` is the number of rows in a request. */
    uint64_t rows;             /* The load ends after this many rows. */
    int64_t duration_ns;       /* Unless this is 0, the load also ends once it has run this long. */
    double rate; /* The load offers this many rows a second. With 0, it sends them as fast as they are taken. */
    /* Without a pool, each request is built when it is due, sent again for as long as the server says that it is busy,
     * and added to the stream's acknowledged requests; any other failure ends the load. With a pool, its requests are
     * sent round-robin, none is retried, and failures are only counted. */
    const request_pool *pool;
} load_plan;

typedef struct {
    uint64_t rows;     /* Only acknowledged rows count. */
    uint64_t requests; /* Every attempt counts. */
    uint64_t refused;  /* These requests were answered with 429 or 503. */
    uint64_t failed;   /* These failed in any other way, so their rows may or may not be stored. */
    int64_t elapsed_ns;
    double p50_ms, p99_ms; /* These are the latencies of the acknowledged requests. */
} load_totals;

typedef struct load load;

/* Starts the threads, which borrow the stream, the target and the plan's pool until load_finish. This fails only if
 * memory runs out; load_finish reports any other failure. */
bool load_start(stream *s, const target *t, const load_plan *plan, load **out, error *err);
/* Waits up to `timeout_ns` for the load to end, and returns whether it has. */
bool load_wait(load *l, int64_t timeout_ns);
/* Tells the load to end after the requests in flight. It does not wait for them. */
void load_stop(load *l);
/* Returns how many rows have been acknowledged so far. */
uint64_t load_rows(load *l);
/* Returns a time such that every older row of the stream has been acknowledged. */
int64_t load_acknowledged_before_ns(load *l);
/* Waits for the load to end, gives its totals and frees it. It fails with the error that ended the load, if one did. */
bool load_finish(load *l, load_totals *totals, error *err);
