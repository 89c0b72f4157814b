/* series_steps.h: what each series has in each step, for the aggregations to which the order inside a step does not
 * matter. The points before the range make one more step, and those after it another. */
#pragma once

#include "query/chart.h"
#include "query/metrics/neighbours.h"
#include "query/metrics/series_state.h"

typedef struct series_step {
    grid_key key;
    struct series_step *earlier; /* The step of the same series that was made before this one. */
    point_times times;
    double sum;
    double value;       /* The last point's value or, for the rate of deltas, the first point's. */
    uint64_t arrival;   /* The arrival of that point. */
    double first_value; /* The first point's value, which only gauges need. */

    /* For the rate of deltas. */
    int64_t start_ns;        /* The first point's start time, or 0. */
    int64_t later_length_ns; /* The longest time that a later point is known to cover, or 0. */
    time_range later;        /* What the later point that was placed last covers. */
    double unplaced;
    bool has_unplaced;
    bool repeats_start; /* Points of different times have the same start time. */
} series_step;

typedef struct {
    query *query;
    grid cells;
    buffer sorted;
} series_steps;

void series_steps_init(series_steps *all, query *q);
void series_steps_free(series_steps *all);

/* Returns the step that a downsample lies in, or NULL if there is no memory. The caller adds the downsample to the
 * step, and to its `times`. */
series_step *series_steps_find(series_steps *all, series_state *s, const downsample *d);

/* Adds a downsample to the step's `times`. Returns true if it has the step's last point so far; the caller then sets
 * `value`. */
static inline bool series_step_take_last(series_step *step, const downsample *d, uint64_t arrival) {
    int64_t last_ns = step->times.last_ns;
    bool is_last = d->last.time_ns > last_ns || (d->last.time_ns == last_ns && arrival >= step->arrival);
    if (is_last) step->arrival = arrival;
    point_times_add(&step->times, point_times_of(d));
    return is_last;
}

typedef struct {
    const series_step *const *items;
    size_t count;
} step_list;

/* Lists a series' steps in order of time. The list lasts until the next call. */
bool series_steps_list(series_steps *all, const series_state *s, step_list *out, error *err);

/* How often the series is exported, or 0 if all its points have one time. */
int64_t step_list_interval_ns(step_list steps);
