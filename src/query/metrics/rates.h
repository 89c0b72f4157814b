/* rates.h: puts increases on a timeline, each spread over the time in which it built up. */
#pragma once

#include "query/metrics/series_steps.h"
#include "query/metrics/subseries.h"
#include "query/metrics/timeline.h"

/* Puts the increases of a total or a gauge on the timeline. `scratch` is working memory for histograms. */
bool rates_add_subseries(timeline *out, const ordered_subseries *of, buffer *scratch, error *err);

/* Takes a downsample of deltas from the range or from outside it. Call rates_finish_deltas once all are in. */
bool rates_add_deltas(series_steps *steps, series_state *s, const downsample *d, uint64_t arrival, timeline *out,
                      error *err);
/* Puts the series of deltas among `all`, a table of series_state, on the timeline. `points` is the scan of the range,
 * and `name` is the metric's. */
bool rates_finish_deltas(series_steps *steps, const table *all, const scan *points, slice name, timeline *out,
                         error *err);
