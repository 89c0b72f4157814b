/* breakdown.h: where the time of an endpoint or task goes, from a sample of its traces. */
#pragma once

#include "query/pages/peers.h"
#include "query/query.h"

#define BREAKDOWN_EXAMPLES 8

/* One span of a part. */
typedef struct {
    trace_id trace;
    int64_t time_ns, self_ns;
} breakdown_example;

/* The spans of one service, name and kind. Figures are for one request, on average. */
typedef struct {
    slice service, name;
    span_kind kind;
    work_category category;
    double calls;
    double self_ns;                                 /* In which the request waited for nothing but this. */
    breakdown_example examples[BREAKDOWN_EXAMPLES]; /* Those with the most time of their own, each of another trace. */
    size_t example_count;
} breakdown_part;

typedef struct {
    uint64_t requests;
    double mean_ns;        /* Of the sampled requests, and the sum of all parts' `self_ns`. */
    breakdown_part *parts; /* The largest first. */
    size_t count;
    bool more;
} breakdown;

bool query_breakdown(query *q, span_role role, size_t limit, breakdown *out, error *err);
