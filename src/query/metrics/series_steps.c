#include "query/metrics/series_steps.h"

void series_steps_init(series_steps *all, query *q) {
    *all = (series_steps){.query = q, .sorted.account = q->memory};
    grid_init(&all->cells, q, sizeof(series_step));
}

void series_steps_free(series_steps *all) {
    grid_free(&all->cells);
    buffer_free(&all->sorted);
}

series_step *series_steps_find(series_steps *all, series_state *s, const downsample *d) {
    enum { IN_RANGE, BEFORE, AFTER, PLACES };
    int64_t time_ns = d->first.time_ns;
    size_t place = IN_RANGE;
    if (time_ns < all->query->from_ns) {
        place = BEFORE;
    } else if (time_ns >= all->query->to_ns) {
        place = AFTER;
    }
    series_step *step = grid_cell(&all->cells, s->number * PLACES + place, place == IN_RANGE ? time_ns : 0);
    if (step && step->times.points == 0) {
        step->earlier = s->latest_step;
        s->latest_step = step;
    }
    return step;
}

static int by_time(const void *left, const void *right) {
    return COMPARE((*(series_step *const *)left)->times.first_ns, (*(series_step *const *)right)->times.first_ns);
}

bool series_steps_list(series_steps *all, const series_state *s, step_list *out, error *err) {
    buffer_clear(&all->sorted);
    for (const series_step *step = s->latest_step; step; step = step->earlier) BUFFER_PUSH(&all->sorted, step);
    buffer_sort(&all->sorted, sizeof(series_step *), by_time);
    out->items = BUFFER_ITEMS(&all->sorted, const series_step *);
    out->count = BUFFER_COUNT(&all->sorted, const series_step *);
    return buffer_ok(&all->sorted, err) && cancel_check(all->query->cancel, err);
}

int64_t step_list_interval_ns(step_list steps) {
    duration_median spacing = {0};
    for (size_t i = 0; i < steps.count; i++)
        duration_median_add_spacing(&spacing, i ? steps.items[i - 1]->times.last_ns : 0, steps.items[i]->times);
    return duration_median_ns(spacing);
}
