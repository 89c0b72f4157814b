/* wrk.h: runs the load generator wrk, with a script that requests one id after another from a file. */
#pragma once

#include "harness/options.h"

typedef struct {
    const char *script; /* This is the path of a file that holds WRK_SCRIPT. */
    const char *ids;    /* This is the path of a file that holds UUIDs, with nothing between them. */
    const char *url;
    const char *prefix; /* Each request's path is this text followed by an id. */
} wrk_load;

typedef struct {
    double requests, seconds, p50_ms, p99_ms;
} wrk_result;

extern const char WRK_SCRIPT[];

/* Runs wrk once, with the threads, connections and duration of the options. It fails if any request does. */
bool wrk_run(const options *o, const wrk_load *load, wrk_result *result, error *err);
