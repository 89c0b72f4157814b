/* A piece is a counter, and its increase in each step is worked out like any other counter's. The increases are then
 * sorted by histogram, step and bound. Each bucket counts all observations up to its bound, so the differences between
 * neighbouring buckets make an ordinary histogram. Each histogram is joined by itself, since two targets need not have
 * the same bounds.
 *
 * A rate or a last count needs only the piece that counts all observations, which goes on the timeline as it is. */
#include "query/metrics/classic.h"

#include <math.h>

#include "model/classic.h"
#include "query/metrics/guessed_types.h"
#include "query/metrics/rates.h"

typedef enum { PIECE_BUCKET, PIECE_COUNT, PIECE_SUM } piece_kind;

typedef struct {
    series_state state;  /* It must come first, for the subseries_set. */
    series_state *whole; /* The outer sink's handle for the histogram, or NULL if it does not want it. */
    double bound;
} piece;

/* What one downsample of a piece adds to its step. */
typedef struct {
    series_state *whole;
    int64_t step, time_ns;
    piece_kind kind;
    double bound, amount;
} contribution;

typedef struct {
    downsample_sink sink;
    downsample_sink *outer;
    query *query;
    const scan *points;
    const metric_options *asked;
    timeline *rates;
    metric joined;
    table counted; /* The histograms whose +Inf bucket is on the timeline, so that their _count is not needed. */
    buffer contributions, scratch, counts, bounds;

    /* These serve the scan of one kind of piece. */
    piece_kind kind;
    table pieces;
    subseries_set all_subseries;
} joiner;

bool classic_note(classic_pieces *seen, const series *s) {
    bool is_classic = classic_is_source(s->source);
    if (is_classic && s->metric->temporality == TEMPORALITY_DELTA) return false; /* This file has joined it. */
    bool is_bucket = is_classic && s->metric->type == METRIC_HISTOGRAM;
    bool is_quantile = is_classic && s->metric->type == METRIC_SUMMARY;
    seen->buckets |= is_bucket;
    seen->quantiles |= is_quantile;
    seen->others |= !is_bucket && !is_quantile;
    return is_bucket;
}

/* Collecting the pieces */

static bool is_for_timeline(const joiner *j) { return j->asked->agg == AGG_RATE || j->asked->agg == AGG_LAST; }

/* Opens, in the outer sink, the histogram that a piece belongs to. It has the piece's source and attributes, except for
 * a bucket's bound. */
static bool open_whole(joiner *j, const series *s, piece *p, error *err) {
    buffer_clear(&j->scratch);
    value_walk attributes = series_attributes(s);
    slice key;
    for (value v; value_next_pair(&attributes, &key, &v);) {
        if (j->kind != PIECE_BUCKET || !slice_equal(key, SLICE(CLASSIC_BOUND))) {
            value_put_pair(&j->scratch, 1, key, v);
        } else if (!classic_parse_number(value_string(v), &p->bound)) {
            return true;
        }
    }
    if (!buffer_ok(&j->scratch, err)) return false;
    slice rest = buffer_slice(&j->scratch);
    series whole = {.id = series_id(series_metric_id(s->source, &j->joined), rest),
                    .source = s->source,
                    .metric = &j->joined,
                    .attributes = rest};
    if (is_for_timeline(j) && p->bound < INFINITY) return true;
    void *handle;
    if (!j->outer->open(j->outer, &whole, &handle, err)) return false;
    p->whole = handle;
    return true;
}

static bool open_piece(downsample_sink *self, const series *s, void **handle, error *err) {
    joiner *j = CONTAINER_OF(self, joiner, sink);
    hash128 id = series_state_id(s);
    *handle = table_find(&j->pieces, SLICE_OF_OBJECT(id));
    bool fits = j->kind == PIECE_BUCKET ? s->metric->type == METRIC_HISTOGRAM : metric_is_number(s->metric);
    if (*handle || !fits || !classic_is_source(s->source)) return true;
    piece found = {.bound = INFINITY};
    if (!open_whole(j, s, &found, err)) return false;
    if (!found.whole || (j->kind != PIECE_BUCKET && table_find(&j->counted, SLICE_OF_OBJECT(found.whole->number))))
        return true;

    piece *p = *handle = table_upsert(&j->pieces, SLICE_OF_OBJECT(id), NULL);
    if (!p) return query_no_memory(j->query, err);
    *p = found;
    series_state_init(&p->state, s, j->kind == PIECE_BUCKET ? s->metric : &GUESSED_COUNTER);
    p->state.line = p->whole->line;
    p->state.peers = p->whole->peers;
    p->state.forms = p->whole->forms;
    return true;
}

static bool note_counted(joiner *j, const piece *p, error *err) {
    if (j->kind != PIECE_BUCKET || table_upsert(&j->counted, SLICE_OF_OBJECT(p->whole->number), NULL)) return true;
    return query_no_memory(j->query, err);
}

static bool add_downsample(downsample_sink *self, void *handle, const downsample *d, uint64_t arrival, error *err) {
    joiner *j = CONTAINER_OF(self, joiner, sink);
    if (j->asked->agg != AGG_LAST) return subseries_set_add(&j->all_subseries, handle, d, arrival, err);
    const piece *p = handle;
    return note_counted(j, p, err) && j->outer->add(j->outer, p->whole, d, arrival, err);
}

static bool add_marker(downsample_sink *self, void *handle, int64_t time_ns, error *err) {
    const joiner *j = CONTAINER_OF(self, joiner, sink);
    piece *p = handle;
    return j->outer->mark(j->outer, j->asked->agg == AGG_LAST ? p->whole : &p->state, time_ns, err);
}

/* Returns the increase of the downsample at `index`. That is NaN if the downsample is only a baseline, or if the native
 * form of the histogram counts that time. */
static double amount_of(joiner *j, const ordered_subseries *of, size_t index) {
    const downsample *d = of->downsamples[index];
    double first = downsample_first_increase(subseries_origin(of, index), &d->first, &j->scratch),
           counted = subseries_share(of, index);
    if (counted == 0 || (isnan(first) && d->points == 1)) return NAN;
    if (index == 0 && j->asked->window_ns) first *= 1 - subseries_excess(of, j->asked->window_ns);
    return counted * (downsample_inner_increase(d) + (isnan(first) ? 0 : first));
}

static bool add_contributions(void *context, const ordered_subseries *of, error *err) {
    joiner *j = context;
    const piece *p = CONTAINER_OF(of->series, piece, state);
    if (j->asked->agg == AGG_RATE)
        return note_counted(j, p, err) && rates_add_subseries(j->rates, of, &j->scratch, err);
    for (size_t i = 0; i < of->count; i++) {
        contribution added = {.whole = p->whole,
                              .step = of->downsamples[i]->first.time_ns / j->points->step_ns,
                              .time_ns = of->downsamples[i]->first.time_ns,
                              .kind = j->kind,
                              .bound = p->bound,
                              .amount = amount_of(j, of, i)};
        if (!isnan(added.amount)) BUFFER_PUSH(&j->contributions, added);
    }
    return buffer_ok(&j->contributions, err) && buffer_ok(&j->scratch, err);
}

static bool scan_pieces(joiner *j, error *err) {
    engine *e = j->query->engine;
    if (!engine_scan_downsamples(e, j->points, &j->sink, err)) return false;
    if (!is_for_timeline(j)) return true;
    return neighbours_scan_near(j->query, j->points, &j->sink, err);
}

static bool gather(joiner *j, piece_kind kind, const char *suffix, error *err) {
    buffer name = {.account = j->query->memory};
    buffer_append(&name, j->outer->name);
    buffer_text(&name, suffix);
    j->kind = kind;
    j->sink = (downsample_sink){.name = buffer_slice(&name),
                                .open = open_piece,
                                .add = add_downsample,
                                .mark = is_for_timeline(j) ? add_marker : NULL};
    table_init(&j->pieces, sizeof(piece), j->query->memory);
    subseries_set_init(&j->all_subseries, j->query, j->points, &j->sink, &j->pieces);
    bool ok = buffer_ok(&name, err) && scan_pieces(j, err) &&
              subseries_set_complete(&j->all_subseries, j->asked->agg == AGG_RATE, err) &&
              subseries_set_visit(&j->all_subseries, add_contributions, j, err);
    subseries_set_free(&j->all_subseries);
    table_free(&j->pieces);
    buffer_free(&name);
    return ok;
}

/* Joining */

static int by_place(const void *left, const void *right) {
    const contribution *a = left, *b = right;
    if (a->whole != b->whole) return COMPARE(a->whole->number, b->whole->number);
    if (a->step != b->step) return COMPARE(a->step, b->step);
    /* Buckets come first, because a count is used only where there are none. */
    if ((a->kind == PIECE_BUCKET) != (b->kind == PIECE_BUCKET)) return a->kind == PIECE_BUCKET ? -1 : 1;
    if (a->kind != b->kind) return a->kind == PIECE_COUNT ? -1 : 1;
    return a->bound != b->bound ? COMPARE(a->bound, b->bound) : COMPARE(a->time_ns, b->time_ns);
}

/* Adds up the contributions of the piece at `*at`, and moves `*at` past them. */
static double take_amount(const contribution **at, const contribution *end) {
    double amount = 0;
    for (const contribution *first = *at; *at < end && (*at)->kind == first->kind && (*at)->bound == first->bound;
         ++*at)
        amount += (*at)->amount;
    return amount;
}

static uint64_t to_count(double amount) { return (uint64_t)CLAMP(round(amount), 0, 0x1p63); }

/* A bucket can seem to hold less than the one below it: part of a scrape is still on its way, or a restart left one
 * counter no lower than it was. It then counts as empty. */
static void add_bucket(joiner *j, double bound, uint64_t up_to, point_extra *whole) {
    uint64_t own = MAX(up_to, whole->count) - whole->count;
    whole->count += own;
    BUFFER_PUSH(&j->counts, own);
    if (bound < INFINITY) BUFFER_PUSH(&j->bounds, bound);
}

/* Joins the contributions of one histogram in one step into a point, and gives that to the outer sink. */
static bool give_point(joiner *j, const contribution *first, const contribution *end, error *err) {
    series joined = {.metric = &j->joined};
    point_extra extra = {0};
    point p = {.time_ns = first->time_ns, .series = &joined, .extra = &extra};
    buffer_clear(&j->counts);
    buffer_clear(&j->bounds);
    for (const contribution *at = first; at < end;) {
        const contribution *of = at;
        double amount = take_amount(&at, end);
        if (of->kind == PIECE_BUCKET) add_bucket(j, of->bound, to_count(amount), &extra);
        if (of->kind == PIECE_COUNT && j->counts.len == 0) extra.count = to_count(amount);
        if (of->kind == PIECE_SUM) p.value = value_of_double(amount);
    }
    buffer_clear(&j->scratch);
    if (j->bounds.len && j->counts.len == j->bounds.len) add_bucket(j, INFINITY, 0, &extra);
    pb_put_bytes(&j->scratch, HISTOGRAM_COUNTS, buffer_slice(&j->counts));
    pb_put_bytes(&j->scratch, HISTOGRAM_BOUNDS, buffer_slice(&j->bounds));
    extra.buckets = buffer_slice(&j->scratch);
    downsample one = downsample_of_point(&p);
    return buffer_ok(&j->counts, err) && buffer_ok(&j->bounds, err) && buffer_ok(&j->scratch, err) &&
           j->outer->add(j->outer, first->whole, &one, 0, err);
}

static bool give_points(joiner *j, error *err) {
    buffer_sort(&j->contributions, sizeof(contribution), by_place);
    const contribution *all = BUFFER_ITEMS(&j->contributions, contribution);
    for (size_t first = 0, end, count = BUFFER_COUNT(&j->contributions, contribution); first < count; first = end) {
        for (end = first; end < count && all[end].whole == all[first].whole && all[end].step == all[first].step;) end++;
        if (!give_point(j, all + first, all + end, err)) return false;
    }
    return true;
}

bool classic_scan(query *q, const scan *points, classic_pieces seen, const metric_options *asked, downsample_sink *sink,
                  timeline *rates, error *err) {
    if (seen.others && !seen.buckets && !seen.quantiles) return true;
    joiner j = {.outer = sink, .query = q, .points = points, .asked = asked, .rates = rates};
    metric_agg agg = asked->agg;
    j.joined = (metric){.name = sink->name, .type = METRIC_HISTOGRAM, .temporality = TEMPORALITY_DELTA};
    buffer *buffers[] = {&j.contributions, &j.scratch, &j.counts, &j.bounds};
    for (size_t i = 0; i < COUNT(buffers); i++) buffers[i]->account = q->memory;
    table_init(&j.counted, 0, q->memory);

    bool wants_sum = agg == AGG_AVG || agg == AGG_SUM;
    /* The counts are read even if there are buckets, since some targets may send no buckets. */
    bool wants_count =
        agg != AGG_MIN && agg != AGG_MAX && agg != AGG_SUM && agg != AGG_DEFAULT && !metric_agg_is_percentile(agg);
    bool ok = true;
    if (seen.buckets) ok = gather(&j, PIECE_BUCKET, "", err);
    if (ok && wants_count) ok = gather(&j, PIECE_COUNT, "_count", err);
    if (ok && wants_sum) ok = gather(&j, PIECE_SUM, "_sum", err);
    ok = ok && give_points(&j, err);
    for (size_t i = 0; i < COUNT(buffers); i++) buffer_free(buffers[i]);
    table_free(&j.counted);
    return ok;
}
