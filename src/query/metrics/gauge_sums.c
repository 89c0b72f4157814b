#include "query/metrics/gauge_sums.h"

#include "query/metrics/gauge_silences.h"

/* Classic histograms are joined as deltas, though their counts are totals. */
static bool is_delta(const series_state *s) { return metric_measures_what(&s->metric) == MEASURES_DELTA && !s->forms; }

bool gauge_sums_add(series_steps *steps, series_state *s, const downsample *d, uint64_t arrival, error *err) {
    if (is_delta(s) && d->first.time_ns < steps->query->from_ns) return true; /* It does not hold into the range. */
    series_step *step = series_steps_find(steps, s, d);
    if (!step) return query_no_memory(steps->query, err);
    series_state_note(s, d);
    if (step->times.points == 0 || d->first.time_ns < step->times.first_ns) step->first_value = point_total(&d->first);
    if (series_step_take_last(step, d, arrival)) step->value = point_total(&d->last);
    step->sum += d->sum;
    return true;
}

/* Returns the value that a series has in the bucket of a step's points: their mean for a sum, and otherwise the
 * last. */
static double value_in_bucket(const timeline *t, const series_step *step) {
    bool wants_mean = t->kind == TIMELINE_SUM && step->times.first_ns >= t->query->from_ns;
    return wants_mean ? step->sum / (double)step->times.points : step->value;
}

/* The time from which a step's value replaces that of the step before. */
static int64_t takes_effect_ns(const timeline *t, const series_step *before, const series_step *step) {
    int64_t first_ns = step->times.first_ns;
    if (t->kind == TIMELINE_LAST || first_ns >= t->query->to_ns) return first_ns;
    return MAX(timeline_bucket_start_ns(t, first_ns), before->times.last_ns);
}

/* Returns the value that a series is taken to have just before its first step. */
static double first_value(const timeline *t, const series_step *step) {
    return t->kind == TIMELINE_SUM ? step->sum / (double)step->times.points : step->first_value;
}

/* Adds what is left of a lifetime without the times at which its series is hidden. */
static bool add_unhidden(timeline *t, const lifetime *whole, time_range hidden, error *err) {
    if (whole->last_ns < hidden.from_ns || whole->first_ns > hidden.to_ns) return timeline_add_lifetime(t, whole, err);
    lifetime early = *whole, late = *whole;
    early.last_ns = early.gone_ns = hidden.from_ns;
    late.first_ns = hidden.to_ns;
    late.has_start = true;
    if (early.first_ns < early.last_ns && !timeline_add_lifetime(t, &early, err)) return false;
    if (late.first_ns < late.last_ns && !timeline_add_lifetime(t, &late, err)) return false;
    return true;
}

/* Adds steps that have no long silence between them, as one lifetime. `whole` has what is known of the times around
 * them. */
static bool add_lifetime(timeline *t, const series_state *s, lifetime whole, const series_step *first,
                         const series_step *last, error *err) {
    time_range hidden = series_state_hidden(s);
    int64_t from_ns = first->times.first_ns;
    for (const series_step *step = first; step < last; step++) {
        int64_t next_ns = takes_effect_ns(t, step, step + 1);
        int64_t bucket_end_ns = MIN(timeline_bucket_end_ns(t, step->times.last_ns), next_ns);
        if (!timeline_hold_unless(t, hidden, s->line, from_ns, bucket_end_ns, value_in_bucket(t, step), err) ||
            (!whole.is_delta && !timeline_hold_unless(t, hidden, s->line, bucket_end_ns, next_ns, step->value, err)))
            return false;
        from_ns = next_ns;
    }
    whole.first_ns = first->times.first_ns;
    whole.last_ns = last->times.last_ns;
    whole.first_mean = first_value(t, first);
    whole.last_mean = value_in_bucket(t, last);
    whole.last_value = last->value;
    return timeline_hold_unless(t, hidden, s->line, from_ns, whole.last_ns, whole.last_mean, err) &&
           add_unhidden(t, &whole, hidden, err);
}

/* Copies the steps to `parts`, and cuts those that hide a silence. Each part keeps the mean of its whole step. */
static void cut_steps(const gauge *g, step_list steps, buffer *parts) {
    buffer_clear(parts);
    size_t next = 0;
    for (size_t i = 0; i < steps.count; i++) {
        series_step rest = *steps.items[i];
        for (; next < g->hidden_count && g->hidden[next].to_ns <= rest.times.last_ns; next++) {
            if (g->hidden[next].from_ns < rest.times.first_ns) continue; /* It lies between two steps. */
            series_step part = rest;
            part.times.last_ns = g->hidden[next].from_ns;
            BUFFER_PUSH(parts, part);
            rest.times.first_ns = g->hidden[next].to_ns;
        }
        BUFFER_PUSH(parts, rest);
    }
}

static bool add_lifetimes(timeline *t, const gauge_list *gauges, const gauge *g, const buffer *parts, error *err) {
    const series_step *first = BUFFER_ITEMS(parts, series_step), *end = BUFFER_END(parts, series_step);
    lifetime whole = {.line = g->series->line,
                      .peers = g->series->peers,
                      .interval_ns = g->interval_ns,
                      .is_regular = g->interval_ns > 0,
                      .is_gauge = true,
                      .is_delta = is_delta(g->series)};
    for (const series_step *last = first; last < end; last++) {
        time_range silence = {last->times.last_ns, last + 1 < end ? last[1].times.first_ns : NEVER_NS};
        if (last + 1 < end && !gauge_is_gone(gauges, g, silence)) continue;
        whole.gone_ns = gauge_gone_ns(gauges, g, silence);
        if (!add_lifetime(t, g->series, whole, first, last, err)) return false;
        whole.has_start = whole.gone_ns != 0;
        first = last + 1;
    }
    return true;
}

bool gauge_sums_finish(series_steps *steps, table *all, const scan *points, slice name, timeline *out, error *err) {
    gauge_list gauges;
    buffer parts = {.account = steps->query->memory};
    bool ok = gauge_list_make(steps, all, &gauges, err);
    /* The total at the end of a bucket does not depend on the silences inside it. */
    if (ok && out->kind == TIMELINE_SUM) ok = gauge_list_find_hidden(&gauges, steps->query, all, points, name, err);
    for (size_t i = 0; ok && i < gauges.count; i++) {
        const gauge *g = &gauges.items[i];
        step_list own;
        ok = series_steps_list(steps, g->series, &own, err);
        if (ok) cut_steps(g, own, &parts);
        ok = ok && buffer_ok(&parts, err) && add_lifetimes(out, &gauges, g, &parts, err);
    }
    buffer_free(&parts);
    gauge_list_free(&gauges);
    return ok;
}
