/* series_steps.h: what each series has in each step, for the aggregations to which the order inside a step does not
 * matter. The points before the range make one more step, and those after it another. */
#pragma once

#include "query/chart.h"
#include "query/metrics/neighbours.h"
#include "query/metrics/series_state.h"

typedef struct series_step {
    grid_key key;
    struct series_step *earlier; /* Of the same series, as they were made. */
    point_times times;
    double sum;
    double value;       /* Of the last point. For the rate of deltas, of the first. */
    uint64_t arrival;   /* Of that point. */
    double first_value; /* For gauges. */

    /* For the rate of deltas. */
    int64_t start_ns;        /* Of the first point, or 0. */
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

/* The step of a downsample. The caller adds the downsample to it, also to its `times`. NULL without memory. */
series_step *series_steps_find(series_steps *all, series_state *s, const downsample *r);

/* Adds the downsample to the step's `times`. If it is true, the downsample has the step's last point so far, so set
 * `value`. */
static inline bool series_step_take_last(series_step *step, const downsample *r, uint64_t arrival) {
    int64_t last_ns = step->times.last_ns;
    bool is_last = r->last.time_ns > last_ns || (r->last.time_ns == last_ns && arrival >= step->arrival);
    if (is_last) step->arrival = arrival;
    point_times_add(&step->times, point_times_of(r));
    return is_last;
}

typedef struct {
    const series_step *const *items;
    size_t count;
} step_list;

/* The series' steps in order of time. They last until the next call. */
bool series_steps_list(series_steps *all, const series_state *s, step_list *out, error *err);

/* How often the series is exported, or 0 if all its points have one time. */
int64_t step_list_interval_ns(step_list steps);
