#include "model/observations.h"

#include <math.h>

#include "base/pb.h"
#include "model/sketch.h"

/* Keeping 6 bits of a double's fraction and setting the next moves it by at most 1/128. */
#define ROUNDED_AWAY_BITS 46

void observations_free(observations *o) {
    buffer_free(&o->buckets);
    *o = (observations){.buckets = o->buckets};
}

int interval_compare(const interval *a, const interval *b) {
    return a->upper != b->upper ? COMPARE(a->upper, b->upper) : COMPARE(a->lower, b->lower);
}

/* The first index from `low` to `high` whose bucket is not before `b`. */
static size_t place_of(const observations *o, const interval *b, size_t low, size_t high) {
    const interval *held = BUFFER_ITEMS(&o->buckets, interval);
    if (low < high && interval_compare(&held[low], b) >= 0) return low; /* Histograms mostly share their bounds. */
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (interval_compare(&held[middle], b) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Merges the buckets after the first `old` into those, from the back, so that none moves twice. */
static bool merge_new_buckets(observations *o, size_t old) {
    size_t added = BUFFER_COUNT(&o->buckets, interval) - old;
    if (added == 0) return true;
    if (!buffer_reserve(&o->buckets, added * sizeof(interval))) return false;
    interval *held = BUFFER_ITEMS(&o->buckets, interval);
    const interval *aside = memcpy(held + old + added, held + old, added * sizeof *held);
    for (; added; added--) {
        size_t at = place_of(o, &aside[added - 1], 0, old);
        memmove(held + at + added, held + at, (old - at) * sizeof *held);
        held[at + added - 1] = aside[added - 1];
        old = at;
    }
    return true;
}

bool observations_add_buckets(observations *o, const interval *sorted, size_t count) {
    size_t old = BUFFER_COUNT(&o->buckets, interval);
    for (size_t i = 0, at = 0; i < count; i++) {
        if (sorted[i].count == 0) continue;
        at = place_of(o, &sorted[i], at, old);
        if (at < old && interval_compare(&BUFFER_ITEMS(&o->buckets, interval)[at], &sorted[i]) == 0) {
            BUFFER_ITEMS(&o->buckets, interval)[at++].count += sorted[i].count;
        } else if (!BUFFER_PUSH(&o->buckets, sorted[i])) {
            return false;
        }
    }
    return merge_new_buckets(o, old);
}

void observations_widen(observations *o, double min, double max) {
    if (!isnan(min)) o->min = o->has_min ? MIN(o->min, min) : min;
    if (!isnan(max)) o->max = o->has_max ? MAX(o->max, max) : max;
    o->has_min |= !isnan(min);
    o->has_max |= !isnan(max);
}

bool observations_add(observations *o, const observations *more) {
    o->count += more->count;
    o->summed += more->summed;
    o->sum += more->sum;
    o->has_sum |= more->has_sum;
    o->rounded |= more->rounded;
    observations_widen(o, more->has_min ? more->min : NAN, more->has_max ? more->max : NAN);
    return observations_add_buckets(o, BUFFER_ITEMS(&more->buckets, interval), BUFFER_COUNT(&more->buckets, interval));
}

static double rounded(double number) {
    if (!isnormal(number)) return number;
    return pb_double((pb_double_bits(number) >> ROUNDED_AWAY_BITS << 1 | 1) << (ROUNDED_AWAY_BITS - 1));
}

static bool give_up_exactness(observations *o) {
    buffer exact = o->buckets;
    o->buckets = (buffer){.account = exact.account};
    o->rounded = true;
    bool ok = true;
    for (size_t i = 0; ok && i < BUFFER_COUNT(&exact, interval); i++) {
        interval b = BUFFER_ITEMS(&exact, interval)[i];
        if (b.lower == b.upper) b.lower = b.upper = rounded(b.upper);
        ok = observations_add_buckets(o, &b, 1);
    }
    buffer_free(&exact);
    return ok;
}

bool observations_add_value(observations *o, double number) {
    double kept = o->rounded ? rounded(number) : number;
    observations_widen(o, number, number);
    if (!observations_add_buckets(o, &(interval){.lower = kept, .upper = kept, .count = 1}, 1)) return false;
    if (o->rounded || BUFFER_COUNT(&o->buckets, interval) <= OBSERVATIONS_EXACT_MAX) return true;
    return give_up_exactness(o);
}

/* Returns the part of a bucket that lies within the known minimum and maximum. An edge that is still infinite is moved
 * to the other edge. */
static interval narrowed(const observations *o, interval b) {
    if (o->has_max) b = (interval){.lower = MIN(b.lower, o->max), .upper = MIN(b.upper, o->max), .count = b.count};
    if (o->has_min) b = (interval){.lower = MAX(b.lower, o->min), .upper = MAX(b.upper, o->min), .count = b.count};
    if (isinf(b.lower)) b.lower = b.upper;
    if (isinf(b.upper)) b.upper = b.lower;
    return b;
}

/* How many observations are at most `limit`, if each bucket's are spread evenly. */
static double count_up_to(const observations *o, double limit) {
    double total = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&o->buckets, interval); i++) {
        interval b = narrowed(o, BUFFER_ITEMS(&o->buckets, interval)[i]);
        if (limit >= b.upper) {
            total += (double)b.count;
        } else if (limit > b.lower) {
            total += (double)b.count * ((limit - b.lower) / (b.upper - b.lower));
        }
    }
    return total;
}

/* Returns the `n`th double in order of value, counted from zero in both directions. */
static double nth_double(int64_t n) { return n < 0 ? -pb_double((uint64_t)-n) : pb_double((uint64_t)n); }

/* Buckets with different bounds overlap, so no single one holds the rank, and it takes a binary search. That halves the
 * count of doubles and not their range, so it ends on the exact value however wide the buckets are. */
static double percentile_of_overlapping(const observations *o, double rank) {
    int64_t high = (int64_t)pb_double_bits(INFINITY), low = -high;
    while (low < high) {
        int64_t middle = low + (int64_t)(((uint64_t)high - (uint64_t)low) / 2);
        if (count_up_to(o, nth_double(middle)) >= rank) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return nth_double(high);
}

double observations_percentile(const observations *o, unsigned percent) {
    const interval *held = BUFFER_ITEMS(&o->buckets, interval);
    size_t size = BUFFER_COUNT(&o->buckets, interval);
    uint64_t total = 0;
    bool overlapping = false;
    for (size_t i = 0; i < size; i++) {
        total += held[i].count;
        overlapping |= i > 0 && held[i].lower < held[i - 1].upper;
    }
    uint64_t rank = rank_of_percentile(percent, total);
    if (overlapping) return percentile_of_overlapping(o, (double)rank - 0.5);
    for (size_t i = 0; i < size; rank -= held[i++].count) {
        if (rank > held[i].count) continue;
        interval b = narrowed(o, held[i]);
        if (isinf(b.lower) && isinf(held[i].lower) && held[i].lower != held[i].upper)
            return NAN; /* No edge is known. */
        if (b.lower == b.upper) return b.upper;
        return b.lower + (b.upper - b.lower) * (((double)rank - 0.5) / (double)b.count);
    }
    return NAN;
}
