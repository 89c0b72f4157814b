#include "model/histogram.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double min, max; /* NaN if they were not sent. */
    slice bounds, counts;
    int64_t scale;
    uint64_t zero_count;
    double zero_threshold;
    slice positive, negative;
} histogram;

static histogram read_histogram(const point *p) {
    histogram h = {.min = NAN, .max = NAN};
    metric_type type = p->series->metric->type;
    pb_reader r = pb_open(type == METRIC_SUMMARY ? SLICE("") : p->extra->buckets);
    for (pb_field f; pb_next(&r, &f);) {
        if (type == METRIC_HISTOGRAM) {
            if (f.tag == PB_LEN(HISTOGRAM_COUNTS)) h.counts = f.bytes;
            if (f.tag == PB_LEN(HISTOGRAM_BOUNDS)) h.bounds = f.bytes;
            if (f.tag == PB_FIXED64(HISTOGRAM_MIN)) h.min = pb_double(f.number);
            if (f.tag == PB_FIXED64(HISTOGRAM_MAX)) h.max = pb_double(f.number);
            continue;
        }
        switch (f.tag) {
        case PB_VARINT(EXPONENTIAL_SCALE): h.scale = (int32_t)pb_unzigzag(f.number); break;
        case PB_FIXED64(EXPONENTIAL_ZERO_COUNT): h.zero_count = f.number; break;
        case PB_FIXED64(EXPONENTIAL_ZERO_THRESHOLD): h.zero_threshold = fmax(pb_double(f.number), 0); break;
        case PB_LEN(EXPONENTIAL_POSITIVE): h.positive = f.bytes; break;
        case PB_LEN(EXPONENTIAL_NEGATIVE): h.negative = f.bytes; break;
        case PB_FIXED64(EXPONENTIAL_MIN): h.min = pb_double(f.number); break;
        case PB_FIXED64(EXPONENTIAL_MAX): h.max = pb_double(f.number); break;
        default: break;
        }
    }
    return h;
}

static void list_explicit(const histogram *h, buffer *out) {
    pb_reader bounds = pb_open(h->bounds);
    double lower = -INFINITY;
    for (pb_reader counts = pb_open(h->counts); pb_more(&counts);) {
        double upper = pb_more(&bounds) ? pb_double(pb_read_fixed(&bounds, 8)) : INFINITY;
        interval b = {.lower = lower, .upper = upper, .count = pb_read_fixed(&counts, 8)};
        if (b.count) BUFFER_PUSH(out, b);
        lower = upper;
    }
}

static double exponential_bound(int64_t index, int64_t scale) {
    return exp2(ldexp((double)index, (int)-CLAMP(scale, -2048, 2048)));
}

/* Appends the buckets of an exponential histogram's positive or negative side, at `scale` and by rising magnitude. */
static void list_side(slice side, int64_t own_scale, int64_t scale, buffer *out) {
    int64_t index = (int32_t)pb_unzigzag(value_field(side, PB_VARINT(EXPONENTIAL_SIDE_OFFSET)).number);
    size_t start = out->len;
    for (pb_reader r = pb_open(value_field(side, PB_LEN(EXPONENTIAL_SIDE_COUNTS)).bytes); pb_more(&r); index++) {
        uint64_t count = pb_read_varint(&r);
        if (count == 0) continue;
        int64_t coarse = index >> MIN(own_scale - scale, 63);
        interval b = {
            .lower = exponential_bound(coarse, scale), .upper = exponential_bound(coarse + 1, scale), .count = count};
        interval *last = out->len > start ? &BUFFER_ITEMS(out, interval)[BUFFER_COUNT(out, interval) - 1] : NULL;
        if (last && interval_compare(last, &b) == 0) {
            last->count += count;
        } else {
            BUFFER_PUSH(out, b);
        }
    }
}

static int compare_buckets(const void *a, const void *b) { return interval_compare(a, b); }

/* Appends the buckets that are not empty, in order, in the resolution of `shape`. Returns how many. */
static size_t list_buckets(const histogram *h, const histogram *shape, buffer *out) {
    size_t start = BUFFER_COUNT(out, interval);
    list_explicit(h, out);
    size_t negatives = BUFFER_COUNT(out, interval);
    list_side(h->negative, h->scale, shape->scale, out);
    for (size_t i = negatives; i < BUFFER_COUNT(out, interval); i++) {
        interval *b = &BUFFER_ITEMS(out, interval)[i];
        *b = (interval){.lower = -b->upper, .upper = -b->lower, .count = b->count};
    }
    interval zero = {.lower = 0 - shape->zero_threshold, .upper = shape->zero_threshold, .count = h->zero_count};
    if (zero.count) BUFFER_PUSH(out, zero);
    list_side(h->positive, h->scale, shape->scale, out);

    size_t count = BUFFER_COUNT(out, interval) - start;
    if (count > 1 && (h->negative.len || zero.upper > 0))
        qsort(BUFFER_ITEMS(out, interval) + start, count, sizeof(interval), compare_buckets);
    return count;
}

/* Leaves in `scratch` the buckets of `after` less those of `before`. Returns false if a count fell or the bounds
 * differ. */
static bool subtract(const histogram *before, const histogram *after, buffer *scratch) {
    if (!slice_equal(before->bounds, after->bounds)) return false;
    histogram shape = {.scale = MIN(before->scale, after->scale), .zero_threshold = after->zero_threshold};
    buffer_clear(scratch);
    size_t new_count = list_buckets(after, &shape, scratch), old_count = list_buckets(before, &shape, scratch);
    interval *listed = BUFFER_ITEMS(scratch, interval);
    scratch->len = new_count * sizeof *listed;
    for (size_t i = 0, at = 0; i < old_count; i++) {
        const interval *old = &listed[new_count + i];
        while (at < new_count && interval_compare(&listed[at], old) < 0) at++;
        if (at == new_count || interval_compare(&listed[at], old) != 0 || listed[at].count < old->count) return false;
        listed[at++].count -= old->count;
    }
    return true;
}

static bool has_sum(const point *p) { return !isnan(point_number(p)); }

bool histogram_continues(const point *before, const point *after, buffer *scratch) {
    histogram old = read_histogram(before), now = read_histogram(after);
    return before->extra->count <= after->extra->count && has_sum(before) == has_sum(after) && old.scale == now.scale &&
           old.zero_threshold == now.zero_threshold && isnan(old.min) == isnan(now.min) &&
           isnan(old.max) == isnan(now.max) && !(now.min > old.min) && !(now.max < old.max) &&
           subtract(&old, &now, scratch);
}

/* Widens the minimum and maximum in `out` to the outer edges of the buckets that are not empty, narrowed by what the
 * point says of all its observations. */
static void widen_to_buckets(observations *out, const histogram *h, bool whole, const interval *listed, size_t count) {
    double lower = NAN, upper = NAN, lowest_upper = NAN, highest_lower = NAN;
    for (size_t i = 0; i < count; i++) {
        if (listed[i].count == 0) continue;
        lower = fmin(lower, listed[i].lower);
        lowest_upper = fmin(lowest_upper, listed[i].upper);
        highest_lower = fmax(highest_lower, listed[i].lower);
        upper = fmax(upper, listed[i].upper);
    }
    double min = whole && !isnan(h->min) ? h->min : fmax(lower, h->min);
    double max = whole && !isnan(h->max) ? h->max : fmin(upper, h->max);
    if (isinf(min) && isnan(h->min)) min = isinf(lowest_upper) ? NAN : MIN(lowest_upper, 0);
    if (isinf(max) && isnan(h->max)) max = isinf(highest_lower) ? NAN : highest_lower;
    observations_widen(out, min, max);
}

uint64_t histogram_count_since(const point *before, const point *after, buffer *scratch) {
    histogram old = read_histogram(before), now = read_histogram(after);
    bool has_reset = before->extra->count > after->extra->count || !subtract(&old, &now, scratch);
    return after->extra->count - (has_reset ? 0 : before->extra->count);
}

bool histogram_observe(observations *out, const point *before, const point *after, buffer *scratch) {
    histogram now = read_histogram(after), old = before ? read_histogram(before) : now;
    if (before && (before->extra->count > after->extra->count || !subtract(&old, &now, scratch))) before = NULL;
    if (!before) {
        buffer_clear(scratch);
        list_buckets(&now, &now, scratch);
    }
    uint64_t count = after->extra->count - (before ? before->extra->count : 0);
    out->count += count;
    if (has_sum(after) && (!before || has_sum(before))) {
        out->has_sum = true;
        out->summed += count;
        out->sum += point_number(after) - (before ? point_number(before) : 0);
    }
    const interval *listed = BUFFER_ITEMS(scratch, interval);
    if (count) widen_to_buckets(out, &now, !before, listed, BUFFER_COUNT(scratch, interval));
    return !scratch->failed && observations_add_buckets(out, listed, BUFFER_COUNT(scratch, interval));
}

double histogram_sent_quantile(const point *summary, double quantile) {
    value_walk sent = value_walk_field(summary->extra->buckets, SUMMARY_QUANTILES);
    for (slice pair; value_next_message(&sent, &pair);) {
        /* Some senders hold quantiles as floats. */
        if (fabs(pb_double(value_field(pair, PB_FIXED64(QUANTILE_RANK)).number) - quantile) < 1e-6)
            return pb_double(value_field(pair, PB_FIXED64(QUANTILE_VALUE)).number);
    }
    return NAN;
}
