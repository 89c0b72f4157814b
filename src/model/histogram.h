/* histogram.h: reads the points of histograms, exponential histograms and summaries. docs/metrics.md has the rules.
 *
 * Where a function takes two points, they must be of one series, and neither may be a gap. If `scratch` fails, the
 * results mean nothing, so the caller checks it. */
#pragma once

#include "model/metric.h"
#include "model/observations.h"

/* Whether `after` holds all that `before` does, at the same resolution. The difference between the ends of a chain of
 * such points is the sum of the differences along it. */
bool histogram_continues(const point *before, const point *after, buffer *scratch);

/* Returns how many observations were made since `before`. After a reset, that is all of `after`. */
uint64_t histogram_count_since(const point *before, const point *after, buffer *scratch);

/* Adds what was observed since `before` to `out`. If `before` is NULL or there was a reset, that is all of `after`.
 * Returns false if there is no memory. */
bool histogram_observe(observations *out, const point *before, const point *after, buffer *scratch);

/* Returns a summary's quantile as it was sent, or NaN if it was not. */
double histogram_sent_quantile(const point *summary, double quantile);
