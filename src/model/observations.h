/* observations.h: values known by their buckets, whatever kind of histogram they came from. They add up. */
#pragma once

#include "base/buffer.h"

/* A bucket of the values in (lower, upper], where either bound may be infinite. Equal bounds stand for one value. */
typedef struct {
    double lower, upper;
    uint64_t count;
} interval;

/* All zeros is empty. To have its memory counted, give `buckets` an account. */
typedef struct {
    uint64_t count;
    uint64_t summed; /* How many of them `sum` covers. */
    double sum;
    double min, max;
    bool has_sum, has_min, has_max;
    bool rounded;   /* observations_add_value had to give up exactness. */
    buffer buckets; /* Intervals, in order of their upper and then their lower bound. None is empty. */
} observations;

void observations_free(observations *o);

int interval_compare(const interval *a, const interval *b);

/* Adds sorted buckets, and leaves the count and the sum to the caller. Returns false if there is no memory. */
bool observations_add_buckets(observations *o, const interval *sorted, size_t count);
/* Widens the extremes to include these, where NaN stands for unknown. */
void observations_widen(observations *o, double min, double max);
/* Adds all of `more`. Returns false if there is no memory. */
bool observations_add(observations *o, const observations *more);
/* Adds one value. Up to OBSERVATIONS_EXACT_MAX distinct values are kept exactly, and more than that within 1%. Returns
 * false if there is no memory. */
bool observations_add_value(observations *o, double number);
#define OBSERVATIONS_EXACT_MAX 2048

/* Returns a percentile, or NaN if there are no buckets or only one without bounds. */
double observations_percentile(const observations *o, unsigned percent);
