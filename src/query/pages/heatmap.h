/* heatmap.h: counts spans or logs by step, and by the size of one of their numbers. */
#pragma once

#include "query/chart.h"

#define HEATMAP_BUCKETS_MAX 64

typedef struct {
    double from, to; /* `to` is not included, unless both are 0. A duration is in milliseconds. */
    uint64_t count;
} heatmap_bucket;

typedef struct {
    heatmap_bucket buckets[HEATMAP_BUCKETS_MAX]; /* They are in rising order. */
    chart counts;                                /* It has a series for each bucket. */
    uint64_t total;                              /* Counts of sampled spans are rounded, so they need not add up. */
} heatmap;

/* `key` is spelt as in a filter. The query must have a step. */
bool query_heatmap(query *q, signal_kind signal, slice key, heatmap *out, error *err);
