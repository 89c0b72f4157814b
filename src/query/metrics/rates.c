#include "query/metrics/rates.h"

#include <math.h>

/* ---- Totals ---- */

/* An increase, and the time that it took. */
typedef struct {
    double amount;
    int64_t duration_ns;
} rise;

typedef struct {
    timeline *out;
    const series_state *series;
    time_range hidden;
    rise first, last;       /* Its rise in its first and last bucket, for the rate beyond its points. */
    int64_t last_bucket_ns; /* The end of the last bucket. */
    bool has_left_first;
} subseries_walk;

static double rate_of(rise r) { return (double)rate_per_second(r.amount, r.duration_ns); }

static void note_rise(subseries_walk *w, int64_t from_ns, int64_t to_ns, double amount) {
    if (to_ns >= w->last_bucket_ns && to_ns > from_ns) {
        w->has_left_first = w->last.duration_ns > 0;
        w->last = (rise){0};
        w->last_bucket_ns = timeline_bucket_end_ns(w->out, to_ns);
    }
    w->last.amount += amount;
    w->last.duration_ns += to_ns - from_ns;
    if (!w->has_left_first) w->first = w->last;
}

static bool add_rise(subseries_walk *w, int64_t from_ns, int64_t to_ns, double amount, error *err) {
    if (isnan(amount)) return true;
    from_ns = MIN(from_ns, to_ns);
    note_rise(w, from_ns, to_ns, amount);
    size_t line = w->series->line;
    if (to_ns <= w->hidden.from_ns || from_ns >= w->hidden.to_ns)
        return timeline_rise(w->out, line, from_ns, to_ns, amount, err);
    return timeline_hold_unless(w->out, w->hidden, line, from_ns, to_ns, rate_per_second(amount, to_ns - from_ns), err);
}

/* The points outside the range show the rate of a subseries that has no rise in it. */
static rise rise_outside(const ordered_subseries *of, const subseries_side *side) {
    bool has_reset = side->rise < 0 && metric_measures_what(&of->series->metric) == MEASURES_TOTAL;
    if (has_reset || !isfinite(side->rise)) return (rise){0};
    return (rise){side->rise, side->times.last_ns - side->times.first_ns};
}

static bool add_rises(subseries_walk *w, const ordered_subseries *of, buffer *scratch, error *err) {
    /* An hour whose rows are gone can begin before the range and end in it. */
    rise before = rise_outside(of, &of->before);
    if (!timeline_hold(w->out, of->series->line, 0, of->before.times.last_ns, rate_of(before), err)) return false;
    for (size_t i = 0; i < of->count; i++) {
        const downsample *d = of->downsamples[i];
        downsample_origin origin = subseries_origin(of, i);
        double first = downsample_first_increase(origin, &d->first, scratch);
        if (!add_rise(w, downsample_since_ns(origin, d), d->first.time_ns, first, err) ||
            (d->points > 1 && !add_rise(w, d->first.time_ns, d->last.time_ns, downsample_inner_increase(d), err)))
            return false;
    }
    if (of->after.nearest) {
        downsample next = downsample_of_point(of->after.nearest);
        downsample_origin origin = subseries_origin(of, of->count);
        double first = downsample_first_increase(origin, &next.first, scratch);
        if (!add_rise(w, downsample_since_ns(origin, &next), next.first.time_ns, first, err)) return false;
    }
    if (w->last.duration_ns == 0) {
        w->first = rise_outside(of, &of->after);
        w->last = before;
    }
    return buffer_ok(scratch, err);
}

static lifetime lifetime_of(const subseries_walk *w, const ordered_subseries *of) {
    point_times all = {0};
    duration_median spacing = {0};
    for (size_t i = 0; i < of->count + 2; i++) {
        point_times next = i == 0 ? of->before.times : of->after.times;
        if (i > 0 && i <= of->count) next = point_times_of(of->downsamples[i - 1]);
        if (next.points == 0) continue;
        duration_median_add_spacing(&spacing, all.last_ns, next);
        point_times_add(&all, next);
    }
    int64_t first_ns = of->born_ns ? of->born_ns : all.first_ns, interval_ns = duration_median_ns(spacing);
    /* A counter with one point that appeared in a running process, such as that of its first failure, has no rate that
     * could be carried on into the next interval. */
    bool is_lone_event = interval_ns == 0 && of->count && of->born_ns != of->downsamples[0]->first.start_ns;
    double last_rate = is_lone_event ? 0 : rate_of(w->last);
    return (lifetime){.line = of->series->line,
                      .peers = of->series->peers,
                      .first_ns = first_ns,
                      .last_ns = all.last_ns,
                      .gone_ns = series_state_gone_ns(of->series, all.last_ns),
                      .interval_ns = interval_ns ? interval_ns : MIN(all.last_ns - first_ns, INTERVAL_MAX_NS),
                      .is_regular = interval_ns > 0,
                      .has_start = of->born_ns != 0,
                      .first_mean = rate_of(w->first),
                      .last_mean = last_rate,
                      .last_value = last_rate};
}

bool rates_add_subseries(timeline *out, const ordered_subseries *of, buffer *scratch, error *err) {
    subseries_walk w = {.out = out, .series = of->series, .hidden = series_state_hidden(of->series)};
    if (!add_rises(&w, of, scratch, err)) return false;
    lifetime whole = lifetime_of(&w, of), early = whole, late = whole;
    early.last_ns = MIN(whole.last_ns, w.hidden.from_ns);
    late.first_ns = MAX(whole.first_ns, w.hidden.to_ns);
    late.has_start |= late.first_ns > whole.first_ns;
    if (early.first_ns < early.last_ns && !timeline_add_lifetime(out, &early, err)) return false;
    if (late.first_ns < late.last_ns && !timeline_add_lifetime(out, &late, err)) return false;
    return true;
}

/* ---- Deltas ----
 *
 * A step's first point waits in `value` until the series' interval is known. Its other points go on the timeline at
 * once if they have a start time, and otherwise wait in `unplaced`. A summary's downsample has the start of its first
 * point only, which is enough, since the others began where the one before ended.
 *
 * Some senders give all their deltas one start time, that of the process. Such a time is true of the first point only.
 */

static double sum_of(const downsample *d) {
    if (metric_is_number(d->first.series->metric)) return d->sum;
    return (double)(d->observed ? d->observed->count : d->first.extra->count);
}

static void put_off(series_step *step, double amount) {
    step->unplaced += amount;
    step->has_unplaced = true;
}

/* Returns a point's start time, or 0 unless that is known and before the point. */
static int64_t start_of(const point *p) { return p->start_ns > 0 && p->start_ns < p->time_ns ? p->start_ns : 0; }

/* Adds a delta that is not the first of its step. It goes on the timeline at once if the time that it covers is
 * known. */
static bool place_later(timeline *out, size_t line, series_step *step, time_range covered, double amount, error *err) {
    bool is_repeat = covered.from_ns && (covered.from_ns == step->start_ns || (covered.from_ns == step->later.from_ns &&
                                                                               covered.to_ns != step->later.to_ns));
    if (is_repeat && covered.to_ns == step->times.first_ns) { /* A replica exports at the same moments. */
        step->value += amount;
        return true;
    }
    step->repeats_start |= is_repeat;
    if (covered.from_ns == 0 || is_repeat) {
        put_off(step, amount);
        return true;
    }
    step->later = covered;
    step->later_length_ns = MAX(step->later_length_ns, covered.to_ns - covered.from_ns);
    return timeline_rise(out, line, covered.from_ns, covered.to_ns, amount, err);
}

bool rates_add_deltas(series_steps *steps, series_state *s, const downsample *d, uint64_t arrival, timeline *out,
                      error *err) {
    series_step *step = series_steps_find(steps, s, d);
    if (!step) return query_no_memory(steps->query, err);
    const point *p = &d->first;
    double first = point_total(p);
    bool is_first = step->times.points == 0 || p->time_ns < step->times.first_ns ||
                    (p->time_ns == step->times.first_ns && arrival < step->arrival);
    bool has_later = step->times.points > 0;
    time_range later =
        is_first ? (time_range){step->start_ns, step->times.first_ns} : (time_range){start_of(p), p->time_ns};
    double later_amount = is_first ? step->value : first;
    if (is_first) {
        step->value = first;
        step->start_ns = start_of(p);
        step->arrival = arrival;
    }
    if (d->points > 1) put_off(step, sum_of(d) - first);
    step->sum += sum_of(d);
    point_times_add(&step->times, point_times_of(d));
    if (!has_later) return true;
    return place_later(out, s->line, step, later, later_amount, err);
}

/* Whether a series gives all its deltas one start time. Most of its steps must show that, since a sender whose
 * intervals follow the clock also repeats a start time where it restarts. */
static bool has_fixed_start(step_list steps) {
    size_t repeats = 0;
    for (size_t i = 0; i < steps.count; i++) {
        const series_step *step = steps.items[i];
        repeats += step->repeats_start || (i > 0 && step->start_ns && step->start_ns == steps.items[i - 1]->start_ns);
    }
    return 2 * repeats >= steps.count;
}

/* Returns the time that one point usually covers. The length of a series' first point is the last resort, since it may
 * have begun with the first measurement, late in the interval. */
static int64_t delta_interval_ns(step_list steps, bool is_fixed) {
    if (is_fixed) return step_list_interval_ns(steps);
    duration_median lengths = {0};
    for (size_t i = 0; i < steps.count; i++) {
        const series_step *step = steps.items[i];
        if (i > 0 && step->start_ns) duration_median_add(&lengths, step->times.first_ns - step->start_ns);
        duration_median_add(&lengths, step->later_length_ns);
    }
    if (lengths.count) return duration_median_ns(lengths);
    const series_step *first = steps.items[0];
    int64_t length_ns = MIN(first->times.first_ns - first->start_ns, INTERVAL_MAX_NS);
    int64_t spacing_ns = step_list_interval_ns(steps);
    if (spacing_ns == 0 || spacing_ns > NEIGHBOURS_NEAR_NS) spacing_ns = INTERVAL_USUAL_NS;
    return first->start_ns && !starts_with_export(length_ns, spacing_ns) ? length_ns : spacing_ns;
}

/* A point without a start time began at the point before it, unless there was a silence between them. */
static int64_t delta_start_ns(step_list steps, size_t index, int64_t interval_ns, bool is_fixed) {
    const series_step *step = steps.items[index];
    int64_t before_ns = index ? steps.items[index - 1]->times.last_ns : 0;
    int64_t length_ns = step->times.first_ns - step->start_ns;
    bool is_unknown = (index == 0 && starts_with_export(length_ns, interval_ns)) ||
                      (is_fixed && (step->start_ns < before_ns || length_ns > interval_overdue_ns(interval_ns)));
    if (step->start_ns && !is_unknown) return step->start_ns;
    bool follows = index && step->times.first_ns - before_ns <= interval_overdue_ns(interval_ns);
    return follows ? before_ns : MAX(step->times.first_ns - interval_ns, 1);
}

static bool finish_series(series_steps *steps, const series_state *s, timeline *out, error *err) {
    step_list all;
    if (!series_steps_list(steps, s, &all, err)) return false;
    bool is_fixed = has_fixed_start(all);
    int64_t interval_ns = delta_interval_ns(all, is_fixed);
    lifetime whole = {
        .line = s->line, .peers = s->peers, .interval_ns = interval_ns, .has_start = true, .is_delta = true};
    uint64_t points = 0;
    int64_t longest_ns = interval_ns;
    for (size_t i = 0; i < all.count; i++) {
        const series_step *step = all.items[i];
        point_times times = step->times;
        int64_t start_ns = delta_start_ns(all, i, interval_ns, is_fixed);
        if (!timeline_rise(out, s->line, start_ns, times.first_ns, step->value, err) ||
            (step->has_unplaced && !timeline_rise(out, s->line, times.first_ns, times.last_ns, step->unplaced, err)))
            return false;
        whole.first_ns = i ? MIN(whole.first_ns, start_ns) : start_ns;
        whole.last_ns = MAX(whole.last_ns, times.last_ns);
        whole.last_mean = whole.last_value = (double)rate_per_second(step->sum, times.last_ns - start_ns);
        points += times.points;
        if (step->start_ns) longest_ns = MAX(longest_ns, times.first_ns - start_ns);
    }
    whole.gone_ns = series_state_gone_ns(s, whole.last_ns);
    /* Few lengths may be known, and jitter may have shortened them, so the longest that is still usual decides. */
    double covered_ns = (double)points * (double)MIN(longest_ns, 2 * interval_ns);
    whole.is_regular = points > 1 && covered_ns >= TIMELINE_STEADY_SHARE * (double)(whole.last_ns - whole.first_ns);
    return timeline_add_lifetime(out, &whole, err);
}

static bool has_deltas(const series_state *s) {
    return s->latest_step && metric_measures_what(&s->metric) == MEASURES_DELTA;
}

/* Whether the lengths of a series' deltas have to be read again. A series that is one downsample of a summary shows
 * only how long its first point took. If that was short, the others may be bursts or may be steady. */
static bool lacks_lengths(const series_state *s) {
    const series_step *step = s->latest_step;
    if (!has_deltas(s) || step->earlier || step->start_ns == 0 || step->later_length_ns) return false;
    return (double)(step->times.first_ns - step->start_ns) <
           TIMELINE_STEADY_SHARE * (double)point_times_spacing_ns(step->times);
}

typedef struct {
    downsample_sink sink;
    const table *all;
} length_search;

static bool open_lacking(downsample_sink *self, const series *s, void **handle, error *err) {
    (void)err;
    hash128 id = series_state_id(s);
    const series_state *known = table_find(CONTAINER_OF(self, length_search, sink)->all, SLICE_OF_OBJECT(id));
    *handle = known && lacks_lengths(known) ? known->latest_step : NULL;
    return true;
}

static bool note_length(downsample_sink *self, void *handle, const downsample *d, uint64_t arrival, error *err) {
    (void)self;
    (void)arrival;
    (void)err;
    series_step *step = handle;
    const point *p = &d->first;
    if (p->time_ns > step->times.first_ns && start_of(p))
        step->later_length_ns = MAX(step->later_length_ns, p->time_ns - p->start_ns);
    return true;
}

static bool find_lengths(query *q, const table *all, const scan *points, slice name, error *err) {
    point_times lacking = {0};
    for (size_t i = 0; i < table_count(all); i++) {
        const series_state *s = table_at(all, i);
        if (lacks_lengths(s)) point_times_add(&lacking, s->latest_step->times);
    }
    length_search search = {.sink = {.name = name, .open = open_lacking, .add = note_length}, .all = all};
    if (lacking.points == 0) return true;
    return neighbours_scan_finely(q, points, lacking.first_ns, lacking.last_ns, &search.sink, err);
}

bool rates_finish_deltas(series_steps *steps, const table *all, const scan *points, slice name, timeline *out,
                         error *err) {
    bool ok = find_lengths(steps->query, all, points, name, err);
    for (size_t i = 0; ok && i < table_count(all); i++) {
        const series_state *s = table_at(all, i);
        if (has_deltas(s)) ok = finish_series(steps, s, out, err);
    }
    return ok;
}
