#include "query/scan/numbers.h"

/* Below this, a bucket's middle is nearer than one half to all that the bucket holds. */
#define BUCKETS_OF_ONE_INTEGER_BELOW 57

static bool real_as_number(double real, value *out) {
    bool is_whole = fabs(real) <= 0x1p53 && real == (double)(int64_t)real;
    *out = is_whole ? value_of_int((int64_t)real) : value_of_double(real);
    return isfinite(real);
}

bool value_as_number(value v, value *out) {
    int64_t integer = v.integer;
    double real = v.real;
    if (v.type == VALUE_INT || (v.type == VALUE_STRING && text_to_i64(value_data(v), &integer))) {
        *out = value_of_int(integer);
        return true;
    }
    if (v.type == VALUE_DOUBLE || (v.type == VALUE_STRING && text_to_double(value_data(v), &real)))
        return real_as_number(real, out);
    return false;
}

/* ---- Adding ---- */

static inline void add_integers(number_summary *s, uint64_t weight, __int128 sum, int64_t min, int64_t max) {
    s->integers.min = s->integers.weight ? MIN(s->integers.min, min) : min;
    s->integers.max = s->integers.weight ? MAX(s->integers.max, max) : max;
    s->integers.weight += weight;
    s->integers.sum += sum;
}

/* This is Neumaier's summation, which makes the order of the terms matter far less. */
static inline void add_reals(number_summary *s, uint64_t weight, double sum, double min, double max) {
    s->reals.min = s->reals.weight ? MIN(s->reals.min, min) : min;
    s->reals.max = s->reals.weight ? MAX(s->reals.max, max) : max;
    s->reals.weight += weight;
    double before = s->reals.sum, after = before + sum;
    s->reals.lost += fabs(before) >= fabs(sum) ? (before - after) + sum : (sum - after) + before;
    s->reals.sum = after;
}

bool number_summary_add(number_summary *s, value number, uint64_t weight, arena *memory) {
    double real = number.real;
    if (number.type == VALUE_INT) {
        add_integers(s, weight, (__int128)number.integer * weight, number.integer, number.integer);
        real = (double)number.integer;
    } else {
        add_reals(s, weight, real * ((double)weight / WEIGHT_OF_ONE), real, real);
    }
    return !memory || number_sketch_add(&s->sketch, memory, real, weight);
}

/* ---- Merging ---- */

void number_summary_encode(const number_summary *s, bool with_sketch, buffer *out) {
    pb_write_varint(out, s->integers.weight);
    if (s->integers.weight) {
        pb_write_varint(out, pb_zigzag((int64_t)(s->integers.sum >> 64)));
        pb_write_varint(out, (uint64_t)s->integers.sum);
        pb_write_varint(out, pb_zigzag(s->integers.min));
        pb_write_varint(out, pb_zigzag(s->integers.max));
    }
    pb_write_varint(out, s->reals.weight);
    const double reals[] = {s->reals.sum, s->reals.lost, s->reals.min, s->reals.max};
    if (s->reals.weight) BUFFER_PUSH(out, reals);
    number_sketch_encode(with_sketch ? &s->sketch : &(number_sketch){0}, out);
}

static double read_double(pb_reader *r) { return pb_double(pb_read_fixed(r, sizeof(double))); }

bool number_summary_merge(number_summary *s, arena *memory, pb_reader *encoded) {
    uint64_t weight = pb_read_varint(encoded);
    if (weight) {
        __int128 sum = pb_unzigzag(pb_read_varint(encoded)) * ((__int128)1 << 64);
        sum += pb_read_varint(encoded);
        int64_t min = pb_unzigzag(pb_read_varint(encoded));
        add_integers(s, weight, sum, min, pb_unzigzag(pb_read_varint(encoded)));
    }
    weight = pb_read_varint(encoded);
    if (weight) {
        double sum = read_double(encoded);
        s->reals.lost += read_double(encoded);
        double min = read_double(encoded);
        add_reals(s, weight, sum, min, read_double(encoded));
    }
    return number_sketch_merge(&s->sketch, memory, encoded);
}

/* ---- Figures ---- */

static uint64_t weight_of(const number_summary *s) { return s->integers.weight + s->reals.weight; }

static figure figure_of_integer(__int128 integer) {
    double nearest = (double)integer;
    return (figure){.number = nearest, .remainder = (double)(integer - (__int128)nearest), .is_integer = true};
}

figure number_summary_sum(const number_summary *s) {
    if (weight_of(s) == 0) return figure_of(NAN);
    __int128 one = WEIGHT_OF_ONE;
    if (s->reals.weight == 0 && s->integers.sum % one == 0) return figure_of_integer(s->integers.sum / one);
    double of_integers = (double)s->integers.sum / WEIGHT_OF_ONE;
    return figure_of(isfinite(s->reals.sum) ? of_integers + s->reals.sum + s->reals.lost : s->reals.sum);
}

figure number_summary_min(const number_summary *s) {
    if (s->reals.weight && (!s->integers.weight || s->reals.min < (double)s->integers.min))
        return figure_of(s->reals.min);
    return s->integers.weight ? figure_of_integer(s->integers.min) : figure_of(NAN);
}

figure number_summary_max(const number_summary *s) {
    if (s->reals.weight && (!s->integers.weight || s->reals.max > (double)s->integers.max))
        return figure_of(s->reals.max);
    return s->integers.weight ? figure_of_integer(s->integers.max) : figure_of(NAN);
}

static figure within_extremes(const number_summary *s, double estimate) {
    double min = number_summary_min(s).number, max = number_summary_max(s).number;
    return figure_of(CLAMP(estimate, min, max));
}

figure number_summary_mean(const number_summary *s) {
    double mean = number_summary_sum(s).number / ((double)weight_of(s) / WEIGHT_OF_ONE);
    return isfinite(mean) ? within_extremes(s, mean) : figure_of(mean);
}

figure number_summary_percentile(number_summary *s, unsigned percent) {
    uint64_t rank = rank_of_percentile(percent, weight_of(s));
    if (rank_is_highest(rank, weight_of(s))) return number_summary_max(s);
    if (rank_is_lowest(rank)) return number_summary_min(s);
    double estimate = number_sketch_at_rank(&s->sketch, rank);
    if (s->reals.weight == 0 && fabs(estimate) < BUCKETS_OF_ONE_INTEGER_BELOW) estimate = round(estimate);
    return within_extremes(s, estimate);
}
