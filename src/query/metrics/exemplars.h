/* exemplars.h: the measurements of a metric that name the trace in which they were made. */
#pragma once

#include "query/query.h"

typedef struct {
    int64_t time_ns;
    double value;
    trace_id trace;
    span_id span;
    slice service;
    slice series_attributes; /* A KeyValueList. */
    slice exemplar;          /* The whole message. */
} exemplar_row;

/* Lists the exemplar with the largest value in each step, the oldest first. The rows live in the query's results. */
bool query_exemplars(query *q, slice name, exemplar_row **rows, size_t *count, error *err);
