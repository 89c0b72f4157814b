/* gauge_sums.h: puts levels on a timeline. A level keeps its value from one point to the next, unless it is silent for
 * so long that it counts as gone, or a stale marker says so. For `last`, counters and counts are levels too. */
#pragma once

#include "query/metrics/series_steps.h"
#include "query/metrics/timeline.h"

/* Takes a run from the range or from outside it. */
bool level_sums_add(series_steps *steps, tracked_series *s, const downsample *r, uint64_t arrival, error *err);

/* Call it once all runs are in. It takes those that have steps among `all`, a table of tracked_series. `points` is the
 * scan of the range, and `name` is the metric's. */
bool level_sums_finish(series_steps *steps, table *all, const scan *points, slice name, timeline *out, error *err);
