/* breakdown.h: where the time of an endpoint or task goes, from a sample of its traces. */
#pragma once

#include "query/query.h"
#include "query/traces/peers.h"

#define BREAKDOWN_EXAMPLES 8
/* The chance that a part's true time is within its margin. */
#define BREAKDOWN_CONFIDENCE 0.95

/* One of the spans that a part stands for. */
typedef struct {
    trace_id trace;
    int64_t time_ns, self_ns;
} breakdown_example;

/* A part stands for the spans of one service, name and kind. Its figures are averages for one request. */
typedef struct {
    slice service, name;
    span_kind kind;
    work_category category;
    double calls;
    double self_ns;                                 /* The time in which the request waited for this alone. */
    double margin_ns;                               /* How far off that may be. It is 0 if all were followed. */
    breakdown_example examples[BREAKDOWN_EXAMPLES]; /* The spans with the most own time, one for each trace. */
    size_t example_count;
} breakdown_part;

typedef struct {
    uint64_t requests;     /* How many the range has, sampled or not. */
    double mean_ns;        /* The exact mean duration, which is the sum of all parts' `self_ns`. */
    breakdown_part *parts; /* The one with the most own time comes first. */
    size_t count;
    bool more;
} breakdown;

/* Lists the `limit` largest parts of the requests or tasks that the query selects. */
bool query_breakdown(query *q, span_role role, size_t limit, breakdown *out, error *err);
