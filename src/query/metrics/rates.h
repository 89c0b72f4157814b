/* rates.h: puts increases on a timeline, each spread over the time in which it built up. */
#pragma once

#include "query/metrics/series_steps.h"
#include "query/metrics/subseries.h"
#include "query/metrics/timeline.h"

/* For a total or a level. `scratch` is the caller's, for histograms. */
bool rates_add_track(timeline *out, const ordered_track *of, buffer *scratch, error *err);

/* Takes a run of deltas from the range or from outside it. Call rates_finish_deltas once all are in. */
bool rates_add_deltas(series_steps *steps, tracked_series *s, const downsample *r, uint64_t arrival, timeline *out,
                      error *err);
/* Takes the deltas among `all`, a table of tracked_series. `points` is the scan of the range, and `name` is the
 * metric's. */
bool rates_finish_deltas(series_steps *steps, const table *all, const scan *points, slice name, timeline *out,
                         error *err);
