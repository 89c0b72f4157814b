/* request_sample.h: draws requests from the whole range, so that they can stand for the time of all.
 *
 * One scan sorts every request into a *stratum* by the time that it stands for, which is its duration times its weight.
 * Each stratum spans a doubling of that, and has its exact sums. The draws are divided among the strata mostly by their
 * time, so a burst of slow requests gets draws for its time and not for its number. Within a stratum, those with the
 * lowest hash of their ids are drawn. That is as good as chance, and the same on every load and every engine. */
#pragma once

#include "query/query.h"

/* The sample has this many requests, or all of them if there are no more. */
#define SAMPLE_REQUESTS 256

typedef struct {
    trace_id trace;
    span_id span;
    int64_t time_ns, duration_ns;
    double weight; /* How many requests its sender says that it stands for. */
    size_t stratum;
} drawn_request;

typedef struct {
    uint64_t rows;                 /* How many spans it has. */
    size_t drawn;                  /* It is at least 2, unless there is only one row. */
    double weight, total_ns;       /* The requests and the time that all of its rows stand for. */
    double drawn_weight, drawn_ns; /* The same for those that were drawn. */
} request_stratum;

typedef struct {
    uint64_t rows; /* How many spans have the role, including those whose duration is no latency. */
    request_stratum *strata;
    size_t stratum_count;
    drawn_request *requests; /* They are in order of their trace ids, and then of time. */
    size_t count;
} request_sample;

/* Draws from the requests or tasks that the query selects, into its results. It sets the query's `sampled_rows` and
 * `sampled_of`. */
bool request_sample_draw(query *q, span_role role, request_sample *out, error *err);
