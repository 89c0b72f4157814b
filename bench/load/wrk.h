/* wrk.h: runs the load generator wrk, with a script that asks for one id after another from a file. */
#pragma once

#include "harness/options.h"

typedef struct {
    const char *script; /* The path of a file that holds WRK_SCRIPT. */
    const char *ids;    /* And of one that holds UUIDs, with nothing between them. */
    const char *url;
    const char *prefix; /* The path and query, which an id completes. */
} wrk_load;

typedef struct {
    double requests, seconds, p50_ms, p99_ms;
} wrk_result;

extern const char WRK_SCRIPT[];

/* Fails if any request does. */
bool wrk_run(const options *o, const wrk_load *load, wrk_result *result, error *err);
