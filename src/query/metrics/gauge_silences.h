/* gauge_silences.h: finds the times at which a gauge was gone, although it came back later.
 *
 * A step knows only its first and last point, and how many lie between them. Where those are too few for the series'
 * export interval, or a stale marker lies between them, the times of its points are read again at a finer step. */
#pragma once

#include "query/metrics/series_steps.h"

/* A series whose value holds from one point to the next. */
typedef struct {
    const series_state *series;
    int64_t first_ns, last_ns; /* The times of its first and last point. */
    int64_t interval_ns;       /* The time between its exports, or 0 if all its points have one time. */
    const time_range *hidden;  /* In order, the times between its points at which it was gone. */
    size_t hidden_count;
    const int64_t *markers_ns; /* The times of its stale markers, in order. */
    size_t marker_count;
} gauge;

/* The series that have steps. */
typedef struct {
    gauge *items;
    size_t count;
    arena memory;
} gauge_list;

/* Lists the gauges among `all`, a table of series_state. Call gauge_list_free afterwards, also after a failure. */
bool gauge_list_make(series_steps *steps, const table *all, gauge_list *out, error *err);
void gauge_list_free(gauge_list *gauges);

/* Whether a gauge was gone between two of its points that follow each other. */
bool gauge_is_gone(const gauge_list *gauges, const gauge *g, time_range between);

/* The time of the stale marker that ended a gauge in a silence, or 0 if there is none or it was gone before. */
int64_t gauge_gone_ns(const gauge_list *gauges, const gauge *g, time_range silence);

/* Sets each gauge's `hidden`. `points` is the scan of the range, and `name` is the metric's. */
bool gauge_list_find_hidden(gauge_list *gauges, query *q, table *all, const scan *points, slice name, error *err);
