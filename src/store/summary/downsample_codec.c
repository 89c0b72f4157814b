#include "store/summary/downsample_codec.h"

#include <math.h>

#include "store/summary/decimal.h"

/* Series of one metric are mostly sampled together, so these are stored as differences from the cell before. */
enum { PREVIOUS_SERIES, PREVIOUS_TIME, PREVIOUS_LENGTH, PREVIOUS_START };

/* A value's form is in the low four bits of its varint. A form up to DECIMALS_MAX is a double that was scaled by so
 * many decimals. Files hold these numbers, and the flags below. */
enum { FORM_SCALED_INT = 7, FORM_WHOLE_DOUBLE = 8, FORM_WHOLE_INT = 9, FORM_EMPTY = 10 };
#define FORM_BITS 4
_Static_assert(DECIMALS_MAX == 6, "the forms of doubles end where the others begin");

enum { HAS_SUM = 1, HAS_MIN = 2, HAS_MAX = 4 };

static void put_difference(buffer *out, int64_t *previous, int64_t number) {
    pb_write_varint(out, pb_zigzag((int64_t)((uint64_t)number - (uint64_t)*previous)));
    *previous = number;
}

static int64_t get_difference(pb_reader *r, int64_t *previous) {
    *previous = (int64_t)((uint64_t)*previous + (uint64_t)pb_unzigzag(pb_read_varint(r)));
    return *previous;
}

/* The numbers of one downsample are close to each other, so each is stored as its difference from `*base`, the one
 * before. */
static void put_value(buffer *out, value v, unsigned decimals, int64_t *base) {
    int64_t scaled = v.integer;
    bool is_short = v.type == VALUE_INT ? fabs((double)v.integer) < SCALED_MAX
                                        : v.type == VALUE_DOUBLE && decimal_scale(v.real, decimals, &scaled);
    if (is_short) {
        pb_write_varint(out,
                        pb_zigzag(scaled - *base) << FORM_BITS | (v.type == VALUE_INT ? FORM_SCALED_INT : decimals));
        *base = scaled;
    } else if (v.type == VALUE_EMPTY) {
        pb_write_varint(out, FORM_EMPTY);
    } else {
        pb_write_varint(out, v.type == VALUE_INT ? FORM_WHOLE_INT : FORM_WHOLE_DOUBLE);
        BUFFER_PUSH(out, v.integer);
    }
}

static value get_value(pb_reader *r, int64_t *base) {
    uint64_t word = pb_read_varint(r);
    unsigned form = word & ((1 << FORM_BITS) - 1);
    if (form == FORM_WHOLE_INT) return value_of_int((int64_t)pb_read_fixed(r, 8));
    if (form == FORM_WHOLE_DOUBLE) return value_of_double(pb_double(pb_read_fixed(r, 8)));
    if (form > DECIMALS_MAX && form != FORM_SCALED_INT) return (value){0};
    *base = (int64_t)((uint64_t)*base + (uint64_t)pb_unzigzag(word >> FORM_BITS));
    return form == FORM_SCALED_INT ? value_of_int(*base) : value_of_double(decimal_unscale(*base, form));
}

static void put_double(buffer *out, double number) { BUFFER_PUSH(out, number); }
static double get_double(pb_reader *r) { return pb_double(pb_read_fixed(r, 8)); }

static void put_numbers(buffer *out, const downsample *d, unsigned decimals) {
    int64_t base = 0;
    put_value(out, d->first.value, decimals, &base);
    if (d->points == 1) return;
    put_value(out, d->last.value, decimals, &base);
    put_value(out, value_of_double(d->max), decimals, &base);
    put_value(out, value_of_double(d->min), decimals, &base);
    put_value(out, value_of_double(d->sum), decimals, &base);
    put_value(out, value_of_double(d->lost), decimals, &(int64_t){0});
}

static void get_numbers(pb_reader *r, downsample *out) {
    int64_t base = 0;
    out->first.value = out->last.value = get_value(r, &base);
    out->sum = out->min = out->max = point_number(&out->first);
    if (out->points == 1) return;
    out->last.value = get_value(r, &base);
    out->max = get_value(r, &base).real;
    out->min = get_value(r, &base).real;
    out->sum = get_value(r, &base).real;
    out->lost = get_value(r, &(int64_t){0}).real;
}

static void put_histogram(buffer *out, const point *p, bool with_buckets, unsigned decimals) {
    put_value(out, p->value, decimals, &(int64_t){0});
    pb_write_varint(out, p->extra->count);
    pb_write_bytes(out, with_buckets ? p->extra->buckets : SLICE(""));
}

static void get_histogram(pb_reader *r, point *p, point_extra *extra) {
    p->value = get_value(r, &(int64_t){0});
    extra->count = pb_read_varint(r);
    extra->buckets = pb_read_bytes(r);
    p->extra = extra;
}

static void put_observations(buffer *out, const observations *o) {
    pb_write_varint(out, o->count);
    pb_write_varint(out, o->summed);
    pb_write_varint(out, o->has_sum * HAS_SUM | o->has_min * HAS_MIN | o->has_max * HAS_MAX);
    put_double(out, o->sum);
    put_double(out, o->min);
    put_double(out, o->max);
    pb_write_varint(out, BUFFER_COUNT(&o->buckets, interval));
    for (size_t i = 0; i < BUFFER_COUNT(&o->buckets, interval); i++) {
        const interval *bucket = &BUFFER_ITEMS(&o->buckets, interval)[i];
        put_double(out, bucket->lower);
        put_double(out, bucket->upper);
        pb_write_varint(out, bucket->count);
    }
}

static void get_observations(pb_reader *r, observations *o) {
    o->count = pb_read_varint(r);
    o->summed = pb_read_varint(r);
    uint64_t has = pb_read_varint(r);
    o->has_sum = has & HAS_SUM;
    o->has_min = has & HAS_MIN;
    o->has_max = has & HAS_MAX;
    o->sum = get_double(r);
    o->min = get_double(r);
    o->max = get_double(r);
    buffer_clear(&o->buckets);
    for (uint64_t left = pb_read_varint(r); left && !r->broken; left--) {
        interval bucket = {.lower = get_double(r)};
        bucket.upper = get_double(r);
        bucket.count = pb_read_varint(r);
        BUFFER_PUSH(&o->buckets, bucket);
    }
}

/* Whether a cell of histograms has all that its points observed, in place of the buckets of its first and last. */
static bool has_observed(const metric *m, uint64_t points) {
    return points > 1 && metric_measures_what(m) == MEASURES_DELTA;
}

void downsample_encode(level_block *block, size_t number, unsigned decimals, const downsample *d) {
    buffer *out = &block->cells;
    const metric *m = d->first.series->metric;
    put_difference(out, &block->previous[PREVIOUS_SERIES], (int64_t)number);
    put_difference(out, &block->previous[PREVIOUS_TIME], d->first.time_ns);
    put_difference(out, &block->previous[PREVIOUS_LENGTH], d->last.time_ns - d->first.time_ns);
    put_difference(out, &block->previous[PREVIOUS_START], point_kept_start_ns(&d->first));
    if (d->estimated || downsample_is_markers(d)) pb_write_varint(out, 0);
    pb_write_varint(out, d->points);
    if (downsample_is_markers(d)) return;
    if (metric_is_number(m)) {
        put_numbers(out, d, decimals);
        return;
    }
    bool merged = has_observed(m, d->points);
    put_histogram(out, &d->first, !merged, decimals);
    if (d->points > 1) put_histogram(out, &d->last, !merged, decimals);
    if (merged) put_observations(out, d->observed);
}

bool downsample_decode(downsample_decoder *d, const series *family, size_t series_count, size_t *number,
                       downsample *out) {
    pb_reader *r = &d->cells;
    if (!pb_more(r)) return false;
    *number = (size_t)get_difference(r, &d->previous[PREVIOUS_SERIES]);
    int64_t time_ns = get_difference(r, &d->previous[PREVIOUS_TIME]);
    int64_t length_ns = get_difference(r, &d->previous[PREVIOUS_LENGTH]);
    if (*number >= series_count || time_ns <= 0 || length_ns < 0 || length_ns >= INT64_MAX - time_ns) pb_break(r);
    if (r->broken) return false;
    int64_t start_ns = get_difference(r, &d->previous[PREVIOUS_START]);
    point first = {.time_ns = time_ns, .start_ns = start_ns, .series = &family[*number]};
    *out = (downsample){.first = first, .last = first, .points = pb_read_varint(r)};
    out->estimated = out->points == 0;
    if (out->estimated) out->points = pb_read_varint(r);
    out->last.time_ns += length_ns;
    if (downsample_is_markers(out)) return !r->broken;

    const metric *m = first.series->metric;
    if (metric_is_number(m)) {
        get_numbers(r, out);
        return !r->broken;
    }
    get_histogram(r, &out->first, &d->first);
    out->last.value = out->first.value;
    out->last.extra = out->first.extra;
    if (out->points > 1) get_histogram(r, &out->last, &d->last);
    if (has_observed(m, out->points)) {
        get_observations(r, &d->observed);
        out->observed = &d->observed;
    }
    return !r->broken && !d->observed.buckets.failed;
}

bool downsample_decoder_close(downsample_decoder *d, error *err) {
    bool ok = d->cells.broken ? error_fail(err, ERR_CORRUPT, "a downsample is malformed")
                              : buffer_ok(&d->observed.buckets, err);
    observations_free(&d->observed);
    return ok;
}

bool downsample_keep(arena *memory, downsample *d) {
    if (metric_is_number(d->first.series->metric) || downsample_is_markers(d)) return true;
    d->first.extra = arena_dup(memory, d->first.extra, sizeof(point_extra));
    d->last.extra = arena_dup(memory, d->last.extra, sizeof(point_extra));
    if (!d->first.extra || !d->last.extra) return false;
    if (!d->observed) return true;
    observations *copy = arena_dup(memory, d->observed, sizeof *copy);
    d->observed = copy;
    if (!copy || copy->buckets.len == 0) return copy != NULL;
    copy->buckets.data = arena_dup(memory, copy->buckets.data, copy->buckets.len);
    return copy->buckets.data != NULL;
}
