/* gauge_sums.h: puts gauges on a timeline. A gauge keeps its value from one point to the next, unless it is silent for
 * so long that it counts as gone, or a stale marker says so. For `last`, counters and counts are gauges too. */
#pragma once

#include "query/metrics/series_steps.h"
#include "query/metrics/timeline.h"

/* Takes a downsample from the range or from outside it. */
bool gauge_sums_add(series_steps *steps, series_state *s, const downsample *d, uint64_t arrival, error *err);

/* Puts each series among `all`, a table of series_state, that has steps on the timeline. Call it once all downsamples
 * are in. `points` is the scan of the range, and `name` is the metric's. */
bool gauge_sums_finish(series_steps *steps, table *all, const scan *points, slice name, timeline *out, error *err);
