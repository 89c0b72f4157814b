/* durations.h: how the durations of endpoints or tasks are spread, and which were the longest. */
#pragma once

#include "query/records.h"

#define DISTRIBUTION_BUCKETS_PER_DOUBLING 4

typedef struct {
    double from_ns, to_ns; /* `to_ns` is not included, unless both are 0. */
    uint64_t count, errors;
} duration_bucket;

/* Lists the buckets of a histogram: the one for a duration of 0 if it has spans, and then all from the shortest span's
 * to the longest's. Streams are left out. Counts of sampled spans are rounded, so they need not add up to `total`. */
bool query_distribution(query *q, span_role role, duration_bucket **buckets, size_t *count, uint64_t *total,
                        error *err);

/* Lists the `limit` longest spans that are not streams, with the longest first. Of those that are as long as the last
 * one, any may be left out. It replaces the query's narrowing. */
bool query_slowest(query *q, span_role role, size_t limit, record_list *out, error *err);
