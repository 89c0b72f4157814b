/* rates.h: puts increases on a timeline, each spread over the time in which it built up. */
#pragma once

#include "query/metrics/series_steps.h"
#include "query/metrics/subseries.h"
#include "query/metrics/timeline.h"

/* For a total or a gauge. `scratch` is the caller's, for histograms. */
bool rates_add_subseries(timeline *out, const ordered_subseries *of, buffer *scratch, error *err);

/* Takes a downsample of deltas from the range or from outside it. Call rates_finish_deltas once all are in. */
bool rates_add_deltas(series_steps *steps, series_state *s, const downsample *r, uint64_t arrival, timeline *out,
                      error *err);
/* Takes the deltas among `all`, a table of series_state. `points` is the scan of the range, and `name` is the
 * metric's. */
bool rates_finish_deltas(series_steps *steps, const table *all, const scan *points, slice name, timeline *out,
                         error *err);
