/* A downsample reaches its cell of the chart by one of these ways, which the aggregation and the series' type decide:
 *
 *     directly           if nothing else of its series matters: an average, or a delta's increase
 *     by its last point  for a quantile that a summary sent
 *     by its subseries   if it is compared with the point before: subseries.h
 *     as a gauge         for the sum of series at a time: gauge_sums.h
 *     as a delta's rate  rates.h
 *
 * Rates and sums of gauges say what holds between points, so they are added up on a timeline, and they need the points
 * on both sides of the range. */
#include "query/metrics/metrics.h"

#include <math.h>

#include "model/classic.h"
#include "query/metrics/classic.h"
#include "query/metrics/gauge_sums.h"
#include "query/metrics/grouping.h"
#include "query/metrics/guessed_types.h"
#include "query/metrics/rates.h"

typedef struct {
    grid_key key;
    observations observed; /* What histograms observed; for avg, min, max, count and percentiles also the numbers. */
    double total;          /* The sum of what each series of numbers adds. */
    double excess;         /* The part of the observed count that is from before an alert's window. */
    double quantile;       /* The most extreme value that a summary sent for the quantile. */
    bool has_observed, has_total, has_quantile;
} cell;

typedef enum { DIRECTLY, BY_LAST, BY_SUBSERIES, AS_GAUGE, AS_DELTA_RATE } way;

typedef struct {
    downsample_sink sink;
    query *query;
    scan scan;
    metric_options asked;
    metric_agg fitting; /* The prevailing default among the series that have points in the range. */
    bool is_default;    /* No aggregation was asked for. */
    bool only_counters;
    classic_pieces pieces;
    stored_types stored;   /* How the numbers that came from Prometheus are stored. */
    const metric *guessed; /* The type that they are read as, or NULL until one is seen. */
    bool moves_as_counter; /* Their type is unknown, and their samples say so. */
    int64_t last_ns;       /* The time of the last point in the range. */
    line_grouping lines;
    grid cells;
    timeline timeline;
    buffer scratch;

    /* These serve one share of the series. */
    unsigned share, shares;
    table series;
    table forms; /* A histogram_forms for each series_state_forms_id. */
    series_steps steps;
    subseries_set all_subseries;
} chart_builder;

const char *const metric_agg_names[AGG_DEFAULT] = {
    [AGG_AVG] = "avg",     [AGG_MIN] = "min",   [AGG_MAX] = "max",           [AGG_SUM] = "sum",
    [AGG_COUNT] = "count", [AGG_LAST] = "last", [AGG_INCREASE] = "increase", [AGG_RATE] = "rate",
    [AGG_P50] = "p50",     [AGG_P90] = "p90",   [AGG_P95] = "p95",           [AGG_P99] = "p99",
};

static unsigned percent_of(metric_agg agg) {
    static const unsigned percents[AGG_DEFAULT] = {
        [AGG_MAX] = 100, [AGG_P50] = 50, [AGG_P90] = 90, [AGG_P95] = 95, [AGG_P99] = 99};
    return percents[agg];
}

static bool is_sent_quantile(metric_agg agg, const metric *m) {
    return m->type == METRIC_SUMMARY && (metric_agg_is_percentile(agg) || agg == AGG_MIN || agg == AGG_MAX);
}

static bool is_increase(metric_agg agg, const metric *m) {
    return agg == AGG_INCREASE || agg == AGG_RATE || (agg == AGG_SUM && metric_measures_what(m) != MEASURES_GAUGE);
}

static bool is_on_timeline(metric_agg agg) { return agg == AGG_RATE || agg == AGG_SUM || agg == AGG_LAST; }

static metric_agg default_agg(const metric *m) {
    if (!metric_is_number(m)) return AGG_P95;
    return metric_measures_what(m) == MEASURES_GAUGE ? AGG_AVG : AGG_RATE;
}

/* Where series of several types share a name, this picks the default aggregation that prevails. */
static metric_agg prevailing_default(metric_agg a, metric_agg b) {
    if (a == AGG_AVG || b == AGG_AVG) return AGG_AVG;
    if (a == AGG_RATE || b == AGG_RATE) return AGG_RATE;
    return a == AGG_DEFAULT ? b : a;
}

static way way_of(metric_agg agg, const metric *m) {
    metric_measures measures = metric_measures_what(m);
    if (agg == AGG_LAST || (agg == AGG_SUM && measures == MEASURES_GAUGE)) return AS_GAUGE;
    if (is_sent_quantile(agg, m)) return BY_LAST;
    if (metric_is_number(m) && !is_increase(agg, m)) return DIRECTLY;
    if (measures != MEASURES_DELTA) return BY_SUBSERIES;
    return agg == AGG_RATE ? AS_DELTA_RATE : DIRECTLY;
}

/* ---- Cells ---- */

static cell *cell_at(chart_builder *c, size_t line, int64_t time_ns) {
    cell *found = grid_cell(&c->cells, line, time_ns);
    if (found) found->observed.buckets.account = c->query->memory;
    return found;
}

static void add_to_total(cell *into, double number) {
    into->total += number;
    into->has_total = true;
}

static bool add_numbers(const chart_builder *c, cell *into, const downsample *d) {
    observations *o = &into->observed;
    into->has_observed = true;
    if (metric_agg_is_percentile(c->asked.agg))
        return observations_add_value(o, d->sum); /* The downsample is one point. */
    o->count += d->points;
    o->summed += d->points;
    o->sum += d->sum;
    observations_widen(o, d->min, d->max);
    return true;
}

static bool add_to_cell(chart_builder *c, const series_state *s, downsample_origin origin, const downsample *d,
                        error *err) {
    cell *into = cell_at(c, s->line, d->first.time_ns);
    if (!into) return query_no_memory(c->query, err);
    if (!metric_is_number(&s->metric)) { /* A point can have very many buckets, so each checks for a cancel. */
        if (!downsample_observe(&into->observed, origin, d, &c->scratch, &into->has_observed))
            return query_no_memory(c->query, err);
        return cancel_check(c->query->cancel, err);
    }
    if (!is_increase(c->asked.agg, &s->metric)) {
        if (!add_numbers(c, into, d)) return query_no_memory(c->query, err);
        return true;
    }
    double increase = downsample_increase(origin, d);
    if (!isnan(increase)) add_to_total(into, increase);
    return true;
}

static bool take_off_excess(chart_builder *c, const ordered_subseries *of, error *err) {
    double share = subseries_excess(of, c->asked.window_ns);
    if (share == 0 || subseries_share(of, 0) < 0.5) return true;
    const point *first = &of->downsamples[0]->first;
    cell *into = cell_at(c, of->series->line, first->time_ns);
    if (!into) return query_no_memory(c->query, err);
    double excess = share * downsample_first_increase(subseries_origin(of, 0), first, &c->scratch);
    if (metric_is_number(&of->series->metric)) {
        into->total -= excess;
    } else {
        into->excess += excess;
    }
    return buffer_ok(&c->scratch, err);
}

static bool add_subseries(void *context, const ordered_subseries *of, error *err) {
    chart_builder *c = context;
    if (c->asked.agg == AGG_RATE) return rates_add_subseries(&c->timeline, of, &c->scratch, err);
    for (size_t i = 0; i < of->count; i++) {
        /* Observations cannot be divided, so a downsample counts if most of it does. */
        if (subseries_share(of, i) >= 0.5 &&
            !add_to_cell(c, of->series, subseries_origin(of, i), of->downsamples[i], err))
            return false;
    }
    if (c->asked.window_ns == 0) return true;
    return take_off_excess(c, of, err);
}

static bool add_from_timeline(void *context, size_t line, int64_t start_ns, double number, error *err) {
    chart_builder *c = context;
    cell *into = cell_at(c, line, start_ns);
    if (!into) return query_no_memory(c->query, err);
    add_to_total(into, number);
    return true;
}

/* ---- Quantiles that were sent ---- */

static bool add_last(chart_builder *c, series_state *s, const downsample *d, uint64_t arrival, error *err) {
    series_step *step = series_steps_find(&c->steps, s, d);
    if (!step) return query_no_memory(c->query, err);
    if (series_step_take_last(step, d, arrival))
        step->value = histogram_sent_quantile(&d->last, percent_of(c->asked.agg) / 100.0);
    return true;
}

static bool finish_last(chart_builder *c, const series_state *s, error *err) {
    for (const series_step *step = s->latest_step; step; step = step->earlier) {
        if (isnan(step->value)) continue;
        cell *into = cell_at(c, s->line, step->key.start_ns);
        if (!into) return query_no_memory(c->query, err);
        c->query->quantiles_unmerged |= into->has_quantile;
        double other = into->has_quantile ? into->quantile : step->value;
        into->quantile = c->asked.agg == AGG_MIN ? MIN(other, step->value) : MAX(other, step->value);
        into->has_quantile = true;
    }
    return true;
}

/* ---- Scanning ---- */

static bool add_downsample(downsample_sink *self, void *handle, const downsample *d, uint64_t arrival, error *err) {
    chart_builder *c = CONTAINER_OF(self, chart_builder, sink);
    series_state *s = handle;
    bool is_in_range = scan_covers(&c->scan, d->first.time_ns);
    if (is_in_range) {
        c->fitting = prevailing_default(c->fitting, default_agg(&s->metric));
        c->last_ns = MAX(c->last_ns, d->last.time_ns);
    }
    switch (way_of(c->asked.agg, &s->metric)) {
    case BY_SUBSERIES: return subseries_set_add(&c->all_subseries, s, d, arrival, err);
    case AS_GAUGE: return gauge_sums_add(&c->steps, s, d, arrival, err);
    case AS_DELTA_RATE: return rates_add_deltas(&c->steps, s, d, arrival, &c->timeline, err);
    case BY_LAST:
        if (!is_in_range) return true;
        return add_last(c, s, d, arrival, err);
    case DIRECTLY:
        if (!is_in_range) return true;
        return add_to_cell(c, s, (downsample_origin){0}, d, err);
    }
    UNREACHABLE();
}

static bool add_marker(downsample_sink *self, void *handle, int64_t time_ns, error *err) {
    chart_builder *c = CONTAINER_OF(self, chart_builder, sink);
    if (!series_state_mark(handle, time_ns, &c->series.memory)) return query_no_memory(c->query, err);
    return true;
}

/* Returns the type that Prometheus' numbers should be read as, by what is known so far. One of unknown type is read as
 * a counter if the query asks for its rate or increase. */
static const metric *fitting_guess(const chart_builder *c) {
    family_type type = guessed_type(c->query, c->asked.name, c->stored);
    bool wants_increase = !c->is_default && (c->asked.agg == AGG_RATE || c->asked.agg == AGG_INCREASE);
    bool is_counter = type == FAMILY_UNKNOWN ? wants_increase || c->moves_as_counter : type == FAMILY_COUNTER;
    return is_counter ? &GUESSED_COUNTER : &GUESSED_GAUGE;
}

/* The type that a series is read as. */
static const metric *type_of(chart_builder *c, const series *s) {
    if (!guessed_type_applies(s)) return s->metric;
    stored_types_note(&c->stored, s->metric);
    if (!c->guessed) c->guessed = fitting_guess(c);
    return c->guessed;
}

/* Whether the same histogram may also be sent in another form. Those of remote write are joined as deltas. */
static bool has_forms(const series *s) {
    const metric *m = s->metric;
    return (m->type == METRIC_HISTOGRAM || m->type == METRIC_EXPONENTIAL) &&
           (m->temporality == TEMPORALITY_CUMULATIVE || classic_is_source(s->source));
}

static bool note_first_series(chart_builder *c, const metric *m) {
    if (c->asked.has_series) return true;
    c->asked.has_series = true;
    c->asked.is_distribution = !metric_is_number(m);
    c->asked.unit = m->unit;
    return arena_keep(&c->query->results, &c->asked.unit);
}

static bool open_series(downsample_sink *self, const series *s, void **handle, error *err) {
    chart_builder *c = CONTAINER_OF(self, chart_builder, sink);
    *handle = NULL;
    const metric *m = type_of(c, s);
    if (c->asked.agg == AGG_DEFAULT) c->asked.agg = default_agg(m);
    if (classic_note(&c->pieces, s) || (c->only_counters && default_agg(m) != AGG_RATE)) return true;
    hash128 id = series_state_id(s), forms_id = has_forms(s) ? series_state_forms_id(s) : id;
    if ((forms_id.high & (c->shares - 1)) != c->share) return true;

    bool added;
    series_state *known = *handle = table_upsert(&c->series, SLICE_OF_OBJECT(id), &added);
    if (!known) return query_no_memory(c->query, err);
    if (!added) return true;
    if (!note_first_series(c, s->metric)) return query_no_memory(c->query, err);
    series_state_init(known, s, m);
    known->number = table_count(&c->series) - 1;
    if (has_forms(s)) {
        known->forms = table_upsert(&c->forms, SLICE_OF_OBJECT(forms_id), NULL);
        if (!known->forms) return query_no_memory(c->query, err);
    }
    self->wants_points |= metric_agg_is_percentile(c->asked.agg) && metric_is_number(m);
    return grouping_line_of(&c->lines, s, &known->line, err);
}

static bool finish_series(chart_builder *c, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < table_count(&c->series); i++) {
        const series_state *s = table_at(&c->series, i);
        if (way_of(c->asked.agg, &s->metric) == BY_LAST) ok = finish_last(c, s, err);
    }
    if (!ok) return false;
    if (c->asked.agg == AGG_RATE)
        return rates_finish_deltas(&c->steps, &c->series, &c->scan, c->asked.name, &c->timeline, err);
    if (!is_on_timeline(c->asked.agg)) return true;
    return gauge_sums_finish(&c->steps, &c->series, &c->scan, c->asked.name, &c->timeline, err);
}

static bool fill_share(chart_builder *c, error *err) {
    query *q = c->query;
    if (!engine_scan_downsamples(q->engine, &c->scan, &c->sink, err)) return false;
    if (c->asked.agg == AGG_DEFAULT) return true;
    bool is_rate = c->asked.agg == AGG_RATE;
    c->timeline.kind = TIMELINE_SUM;
    if (is_rate) c->timeline.kind = TIMELINE_RATE;
    if (c->asked.agg == AGG_LAST) c->timeline.kind = TIMELINE_LAST;
    if (is_on_timeline(c->asked.agg) && !neighbours_scan_near(q, &c->scan, &c->sink, err)) return false;
    /* Each form of a histogram must know of the other before it is counted. */
    if (!subseries_set_complete(&c->all_subseries, is_rate, err)) return false;
    if (!c->only_counters && !classic_scan(q, &c->scan, c->pieces, &c->asked, &c->sink, &c->timeline, err))
        return false;
    return subseries_set_visit(&c->all_subseries, add_subseries, c, err) && finish_series(c, err);
}

static void free_cells(chart_builder *c) {
    for (size_t i = 0; i < table_count(&c->cells.cells); i++)
        observations_free(&((cell *)table_at(&c->cells.cells, i))->observed);
    grid_free(&c->cells);
    buffer_free(&c->scratch);
}

static bool fill_cells(void *context, unsigned shares, error *err) {
    chart_builder *c = context;
    free_cells(c);
    grouping_clear(&c->lines);
    timeline_init(&c->timeline, c->query);
    c->timeline.counts_silence = c->asked.window_ns != 0;
    c->shares = shares;
    bool ok = true;
    for (c->share = 0; ok && c->share < shares; c->share++) {
        table_init(&c->series, sizeof(series_state), c->query->memory);
        table_init(&c->forms, sizeof(histogram_forms), c->query->memory);
        series_steps_init(&c->steps, c->query);
        subseries_set_init(&c->all_subseries, c->query, &c->scan, &c->sink, &c->series);
        ok = fill_share(c, err);
        subseries_set_free(&c->all_subseries);
        series_steps_free(&c->steps);
        table_free(&c->forms);
        table_free(&c->series);
    }
    ok = ok && timeline_finish(&c->timeline, add_from_timeline, c, err);
    timeline_free(&c->timeline);
    return ok;
}

/* ---- The chart ---- */

/* Sets `*out` to the more extreme of what was observed, which may be NaN, and what summaries sent. */
static bool extreme(const chart_builder *c, const cell *of, double observed, double *out) {
    double sent = of->has_quantile ? of->quantile : NAN;
    c->query->quantiles_unmerged |= of->has_quantile && !isnan(observed);
    *out = c->asked.agg == AGG_MIN ? fmin(observed, sent) : fmax(observed, sent);
    return !isnan(*out);
}

static bool value_of_cell(void *context, void *cell_pointer, double *out) {
    const chart_builder *c = context;
    const cell *of = cell_pointer;
    const observations *o = &of->observed;
    switch (c->asked.agg) {
    case AGG_AVG: *out = o->summed ? o->sum / (double)o->summed : 0; return o->summed > 0;
    case AGG_MIN: return extreme(c, of, o->has_min ? o->min : NAN, out);
    case AGG_MAX: return extreme(c, of, o->has_max ? o->max : NAN, out);
    case AGG_SUM: *out = of->total + o->sum; return of->has_total || o->has_sum;
    case AGG_COUNT: *out = (double)o->count - of->excess; return of->has_observed;
    case AGG_LAST:
    case AGG_RATE: *out = of->total; return of->has_total;
    case AGG_INCREASE: *out = of->total + ((double)o->count - of->excess); return of->has_total || of->has_observed;
    default:
        c->query->values_rounded |= o->rounded;
        return extreme(c, of, observations_percentile(o, percent_of(c->asked.agg)), out);
    }
}

static bool fill_as(chart_builder *c, metric_agg agg, error *err) {
    c->asked.agg = agg;
    c->fitting = AGG_DEFAULT;
    c->sink.mark = agg == AGG_DEFAULT || is_on_timeline(agg) ? add_marker : NULL;
    c->sink.wants_points = false;
    c->query->quantiles_unmerged = false;
    return query_in_shares(c->query, fill_cells, c, err);
}

/* If neither the sender nor the query says whether a number is a counter, the way its samples move decides. That is not
 * done for an alert rule, whose bound must keep one meaning whatever the samples do. */
static bool inspect_unknown_type(chart_builder *c, error *err) {
    if (!c->guessed || !c->is_default || c->asked.window_ns || c->last_ns == 0 ||
        guessed_type(c->query, c->asked.name, c->stored) != FAMILY_UNKNOWN)
        return true;
    return guessed_type_moves_as_counter(c->query, &c->scan, c->asked.name, c->last_ns, &c->moves_as_counter, err);
}

/* The default aggregation and the type of Prometheus' numbers are guessed from the first series that the engine names.
 * That may have no points in the range, or share its name with series of another type, so the work may be repeated. */
static bool fill_chart(chart_builder *c, error *err) {
    metric_agg wanted = c->asked.agg;
    if (!fill_as(c, wanted, err) || !inspect_unknown_type(c, err)) return false;
    if (c->guessed && c->guessed != fitting_guess(c)) {
        c->guessed = fitting_guess(c);
        if (!fill_as(c, wanted, err)) return false;
    }
    if (!c->is_default) return true;
    if (c->fitting != AGG_DEFAULT) {
        if (c->asked.agg == c->fitting) return true;
        return fill_as(c, c->fitting, err);
    }
    /* A range without points can still lie between two points of a counter, and so have a rate. */
    c->only_counters = true;
    if (!fill_as(c, AGG_RATE, err)) return false;
    if (table_count(&c->cells.cells) == 0) c->asked.agg = AGG_DEFAULT;
    return true;
}

bool query_metric(query *q, metric_options *asked, chart *out, error *err) {
    chart_builder c = {.sink = {.name = asked->name, .open = open_series, .add = add_downsample},
                       .query = q,
                       .asked = *asked,
                       .is_default = asked->agg == AGG_DEFAULT,
                       .scratch.account = q->memory};
    grid_init(&c.cells, q, sizeof(cell));
    bool ok = grouping_init(&c.lines, q, asked->by, err) && query_scan(q, SIGNAL_METRICS, FILTER_SERIES, &c.scan, err);
    c.scan.step_ns = q->step_ns;
    ok = ok && fill_chart(&c, err) && grouping_make_chart(&c.lines, out, err) &&
         grid_plot(&c.cells, q, value_of_cell, &c, out, err);
    if (ok) grouping_sort_chart(out);
    *asked = c.asked;
    free_cells(&c);
    grouping_clear(&c.lines);
    return ok;
}
