/* Numbers are counted in fine buckets, which are merged at the end, when it is known how widely they are spread. */
#include "query/pages/heatmap.h"

#include <float.h>
#include <math.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "base/utf8.h"
#include "model/block/key_column.h"
#include "model/sketch.h"
#include "query/keys.h"
#include "query/scan/numbers.h"

/* ---- Fine buckets ----
 *
 * A *magnitude* numbers the eighths of a doubling, and a *place* numbers all fine buckets in rising order. */

#define PER_DOUBLING 8
_Static_assert(SKETCH_BUCKETS_PER_DOUBLING % PER_DOUBLING == 0, "each bucket of a sketch is within a fine one");
/* These are powers of two, so that merged buckets have an edge at 1. */
#define MAGNITUDE_OF_ONE 16384
#define MAGNITUDES (2 * MAGNITUDE_OF_ONE)
#define PLACE_OF_ZERO MAGNITUDES
#define NO_PLACE UINT32_MAX

/* The eighth roots of the powers of two. */
static const double roots[PER_DOUBLING] = {1.0,
                                           1.0905077326652577,
                                           1.189207115002721,
                                           1.2968395546510096,
                                           1.4142135623730951,
                                           1.5422108254079407,
                                           1.681792830507429,
                                           1.8340080864093424};

/* The number must be positive and finite. */
static inline uint32_t magnitude_of(double number) {
    enum { FRACTION_BITS = DBL_MANT_DIG - 1, BIAS = DBL_MAX_EXP - 1 };
    int scaled_by = 0;
    if (UNLIKELY(number < DBL_MIN)) {
        scaled_by = FRACTION_BITS;
        number = ldexp(number, scaled_by);
    }
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    int doublings = (int)(bits >> FRACTION_BITS) - BIAS - scaled_by;
    double mantissa = pb_double((bits & ((UINT64_C(1) << FRACTION_BITS) - 1)) | (uint64_t)BIAS << FRACTION_BITS);
    int eighths = mantissa >= roots[4] ? 4 : 0;
    eighths += mantissa >= roots[eighths + 2] ? 2 : 0;
    eighths += mantissa >= roots[eighths + 1];
    return (uint32_t)(MAGNITUDE_OF_ONE + doublings * PER_DOUBLING + eighths);
}

static double lower_edge(uint32_t magnitude) {
    int doublings = (int)(magnitude / PER_DOUBLING) - MAGNITUDE_OF_ONE / PER_DOUBLING;
    return fmin(fmax(ldexp(roots[magnitude % PER_DOUBLING], doublings), DBL_TRUE_MIN), DBL_MAX);
}

static inline uint32_t place_of_number(double number) {
    if (number > 0) return PLACE_OF_ZERO + 1 + magnitude_of(number);
    if (number == 0) return PLACE_OF_ZERO;
    /* A bucket includes its lower edge, which for negative numbers is the one of the larger magnitude. */
    uint32_t magnitude = magnitude_of(-number);
    return PLACE_OF_ZERO - 1 - (magnitude - (lower_edge(magnitude) == -number));
}

static uint32_t place_of_value(value v) {
    value number;
    if (!value_as_number(v, &number)) return NO_PLACE;
    return place_of_number(number.type == VALUE_INT ? (double)number.integer : number.real);
}

static uint32_t place_of_sketch_bucket(uint32_t bucket) {
    if (bucket == 0) return PLACE_OF_ZERO;
    return PLACE_OF_ZERO + 1 + MAGNITUDE_OF_ONE + (bucket - 1) / (SKETCH_BUCKETS_PER_DOUBLING / PER_DOUBLING);
}

/* ---- Counting ---- */

typedef struct {
    block_sink sink;
    query *query;
    filter_term key;
    grid *grids[PARALLEL_WORKERS_MAX]; /* Each has a series for each place, and cells that count weights. */
    atomic_bool is_weighted;
} heat_counter;

/* One block's rows on their way into a grid. */
typedef struct {
    grid *cells;
    column_block *block;
    row_selection rows;
    value_column steps;
    const uint64_t *weights; /* It is NULL if each row weighs WEIGHT_OF_ONE. */
} heat_rows;

static inline bool add_weight(const heat_rows *h, size_t row, uint32_t place, uint64_t weight) {
    count_cell *cell = grid_cell(h->cells, place, column_entry(&h->steps, h->steps.codes[row]).integer);
    if (cell) cell->count += weight;
    return cell != NULL;
}

static inline bool add_row(const heat_rows *h, size_t row, uint32_t place) {
    return add_weight(h, row, place, h->weights ? h->weights[row] : WEIGHT_OF_ONE);
}

#define no_memory(h, err) account_fail((h)->block->memory->account, err)

static bool count_sketches(const heat_rows *h, error *err) {
    for (size_t i = 0; i < h->rows.count; i++) {
        size_t row = h->rows.rows[i];
        uint64_t scale = h->block->marks[row] & MARK_SAMPLED ? 1 : WEIGHT_OF_ONE;
        for (sketch_walk w = {.rest = pb_open(h->block->sketches[row])}; sketch_next(&w);) {
            if (!add_weight(h, row, place_of_sketch_bucket(w.bucket), w.count * scale)) return no_memory(h, err);
        }
    }
    return true;
}

static bool count_durations(const heat_rows *h, error *err) {
    if (h->block->aggregates) return count_sketches(h, err);
    if (!block_load(h->block, BLOCK_DURATION, err)) return false;
    const int64_t *durations_ns = h->block->duration_ns;
    for (size_t i = 0; i < h->rows.count; i++) {
        size_t row = h->rows.rows[i];
        if (!add_row(h, row, place_of_number((double)durations_ns[row]))) return no_memory(h, err);
    }
    return true;
}

static bool count_values(const heat_rows *h, const filter_term *key, error *err) {
    value_column column;
    if (!key_column(h->block, key, h->rows, h->block->memory, &column, err)) return false;
    if (column_is_empty(&column)) return true;
    /* No number has the place 0, so that marks the entries that have yet to be read. */
    uint32_t *places = ARENA_ARRAY(h->block->memory, uint32_t, column.entry_count);
    if (!places) return no_memory(h, err);
    places[CODE_ABSENT] = NO_PLACE;
    for (size_t i = 0; i < h->rows.count; i++) {
        size_t row = h->rows.rows[i], code = column.codes[row];
        if (!places[code]) places[code] = place_of_value(column_entry(&column, code));
        if (places[code] != NO_PLACE && !add_row(h, row, places[code])) return no_memory(h, err);
    }
    return true;
}

static bool weigh_groups(heat_counter *c, heat_rows *h, error *err) {
    column_block *b = h->block;
    uint64_t *weights = arena_alloc(b->memory, b->rows * sizeof *weights);
    if (!weights) return no_memory(h, err);
    if (!block_load(b, BLOCK_MARKS, err)) return false;
    for (size_t i = 0; i < h->rows.count; i++) {
        size_t row = h->rows.rows[i];
        bool is_sampled = b->signal == SIGNAL_SPANS && b->marks[row] & MARK_SAMPLED;
        weights[row] = is_sampled ? b->aggregates[row].weight : b->aggregates[row].count * WEIGHT_OF_ONE;
        if (is_sampled) c->is_weighted = true;
    }
    h->weights = weights;
    return true;
}

static bool weigh(heat_counter *c, heat_rows *h, error *err) {
    if (h->block->aggregates) return weigh_groups(c, h, err);
    if (!block_weights(h->block, h->rows, &h->weights, err)) return false;
    if (h->weights) c->is_weighted = true;
    return true;
}

static bool count_block(block_sink *self, unsigned worker, column_block *b, row_selection rows, error *err) {
    heat_counter *c = CONTAINER_OF(self, heat_counter, sink);
    if (!c->grids[worker]) {
        c->grids[worker] = account_realloc(c->query->memory, NULL, 0, sizeof(grid));
        if (!c->grids[worker]) return query_no_memory(c->query, err);
        grid_init(c->grids[worker], c->query, sizeof(count_cell));
    }
    heat_rows h = {.cells = c->grids[worker], .block = b, .rows = rows};
    if (!block_steps(b, c->query->step_ns, rows, &h.steps, err) || !weigh(c, &h, err)) return false;
    return c->key.field == TERM_DURATION ? count_durations(&h, err) : count_values(&h, &c->key, err);
}

static bool count_rows(heat_counter *c, signal_kind signal, error *err) {
    const filter_term *key = &c->key;
    block_request request = {.keys = &key, .key_count = 1, .aggregates = AGGREGATES_COUNTS};
    if (key->field == TERM_DURATION) {
        request = (block_request){.fields = BLOCK_MARKS,
                                  .aggregates = AGGREGATES_DURATIONS,
                                  .wants_sketch = true,
                                  .takes_folded_names = true};
    } else if (signal == SIGNAL_SPANS) {
        request.fields = BLOCK_MARKS;
        request.aggregates = AGGREGATES_WEIGHTS;
    }
    scan rows;
    if (!query_scan(c->query, signal, query_subject_of(signal), &rows, err)) return false;
    rows.step_ns = c->query->step_ns;
    return engine_scan_blocks(c->query->engine, &rows, &request, &c->sink, err);
}

/* ---- Merging fine buckets ---- */

/* The magnitudes that the numbers of one sign have. There are none if `end` is 0. */
typedef struct {
    uint32_t first, end;
} magnitude_range;

typedef struct {
    magnitude_range negative, positive;
    bool has_zero;
    uint32_t width; /* So many fine buckets make one. */
} heat_scale;

static void widen(magnitude_range *range, uint32_t magnitude) {
    range->first = range->end ? MIN(range->first, magnitude) : magnitude;
    range->end = MAX(range->end, magnitude + 1);
}

static size_t buckets_in(magnitude_range range, uint32_t width) {
    return range.end ? (range.end - 1) / width - range.first / width + 1 : 0;
}

static size_t count_buckets(const heat_scale *s) {
    return buckets_in(s->negative, s->width) + s->has_zero + buckets_in(s->positive, s->width);
}

static heat_scale choose_scale(const heat_counter *c) {
    heat_scale s = {.width = 1};
    for (size_t worker = 0; worker < COUNT(c->grids); worker++) {
        for (size_t i = 0; c->grids[worker] && i < table_count(&c->grids[worker]->cells); i++) {
            uint32_t place = (uint32_t)((const count_cell *)table_at(&c->grids[worker]->cells, i))->key.series;
            if (place < PLACE_OF_ZERO) widen(&s.negative, PLACE_OF_ZERO - 1 - place);
            if (place > PLACE_OF_ZERO) widen(&s.positive, place - PLACE_OF_ZERO - 1);
            s.has_zero |= place == PLACE_OF_ZERO;
        }
    }
    while (count_buckets(&s) > HEATMAP_BUCKETS_MAX) s.width *= 2;
    return s;
}

static size_t bucket_of_place(const heat_scale *s, size_t place) {
    if (place < PLACE_OF_ZERO) return (s->negative.end - 1) / s->width - (PLACE_OF_ZERO - 1 - place) / s->width;
    size_t negatives = buckets_in(s->negative, s->width);
    if (place == PLACE_OF_ZERO) return negatives;
    return negatives + s->has_zero + (place - PLACE_OF_ZERO - 1) / s->width - s->positive.first / s->width;
}

static void set_edges(const heat_scale *s, double unit, heatmap_bucket *buckets) {
    uint32_t width = s->width;
    for (uint32_t first = s->negative.first / width * width; first < s->negative.end; first += width) {
        buckets[bucket_of_place(s, PLACE_OF_ZERO - 1 - first)] =
            (heatmap_bucket){.from = -lower_edge(first + width) / unit, .to = -lower_edge(first) / unit};
    }
    for (uint32_t first = s->positive.first / width * width; first < s->positive.end; first += width) {
        buckets[bucket_of_place(s, PLACE_OF_ZERO + 1 + first)] =
            (heatmap_bucket){.from = lower_edge(first) / unit, .to = lower_edge(first + width) / unit};
    }
}

static bool rounded_weight(void *context, void *cell, double *out) {
    (void)context;
    *out = (double)sampling_round(((const count_cell *)cell)->count);
    return true;
}

static bool merge_buckets(const heat_counter *c, grid *merged, heatmap *out, error *err) {
    heat_scale scale = choose_scale(c);
    size_t count = count_buckets(&scale);
    *out = (heatmap){.counts = {.series = ARENA_ARRAY(&c->query->results, chart_series, count), .count = count}};
    if (!out->counts.series) return query_no_memory(c->query, err);
    set_edges(&scale, c->key.field == TERM_DURATION ? MILLISECOND_NS : 1, out->buckets);
    for (size_t worker = 0; worker < COUNT(c->grids); worker++) {
        for (size_t i = 0; c->grids[worker] && i < table_count(&c->grids[worker]->cells); i++) {
            const count_cell *fine = table_at(&c->grids[worker]->cells, i);
            size_t bucket = bucket_of_place(&scale, fine->key.series);
            count_cell *cell = grid_cell(merged, bucket, fine->key.start_ns);
            if (!cell) return query_no_memory(c->query, err);
            cell->count += fine->count;
            out->buckets[bucket].count += fine->count;
            out->total += fine->count;
        }
    }
    for (size_t i = 0; i < count; i++) out->buckets[i].count = sampling_round(out->buckets[i].count);
    out->total = sampling_round(out->total);
    return grid_plot(merged, c->query, rounded_weight, NULL, &out->counts, err);
}

bool query_heatmap(query *q, signal_kind signal, slice key, heatmap *out, error *err) {
    heat_counter c = {.sink.add = count_block, .query = q};
    if (!keys_parse_one(q, "key", key, query_subject_of(signal), &c.key, err)) return false;
    if (c.key.field != TERM_DURATION && (!filter_takes_text(&c.key) || c.key.field == TERM_ANY))
        return error_fail(err, ERR_INVALID, "key: '%.*s' has no numbers", SLICE_ARGS(utf8_truncate(key, 64)));
    grid merged;
    grid_init(&merged, q, sizeof(count_cell));
    bool ok = count_rows(&c, signal, err) && merge_buckets(&c, &merged, out, err);
    q->weighted |= c.is_weighted;
    grid_free(&merged);
    for (size_t worker = 0; worker < COUNT(c.grids); worker++) {
        if (!c.grids[worker]) continue;
        grid_free(c.grids[worker]);
        account_free(q->memory, c.grids[worker], sizeof(grid));
    }
    return ok;
}
