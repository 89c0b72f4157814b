/* gauge_silences.h: finds the times at which a level was gone, although it came back later.
 *
 * A step knows only its first and last point, and how many lie between them. Where those are too few for the series'
 * export interval, or a stale marker lies between them, the times of its points are read again at a finer step. */
#pragma once

#include "query/metrics/series_steps.h"

typedef struct {
    const tracked_series *series;
    int64_t first_ns, last_ns; /* Of all its points. */
    int64_t interval_ns;       /* Between its exports, or 0 if it has only one time. */
    const time_range *hidden;  /* In order, the times between its points at which it was gone. */
    size_t hidden_count;
    const int64_t *markers_ns; /* The times of its stale markers, in order. */
    size_t marker_count;
} level;

/* The series that have steps. */
typedef struct {
    level *items;
    size_t count;
    arena memory;
} level_list;

/* Lists the levels among `all`, a table of tracked_series. Call level_list_free afterwards, also after a failure. */
bool level_list_make(series_steps *steps, const table *all, level_list *out, error *err);
void level_list_free(level_list *levels);

/* Whether a level was gone between two of its points that follow each other. */
bool level_is_gone(const level_list *levels, const level *l, time_range between);

/* The time of the stale marker that ended a level in a silence, or 0 if there is none or it was gone before. */
int64_t level_gone_ns(const level_list *levels, const level *l, time_range silence);

/* Sets each level's `hidden`. `points` is the scan of the range, and `name` is the metric's. */
bool level_list_find_hidden(level_list *levels, query *q, table *all, const scan *points, slice name, error *err);
