/* Percentiles, sums and distinct counts keep their bounds, and come out the same however their input is divided. */
#include <float.h>
#include <stdlib.h>

#include "base/hash.h"
#include "query/scan/distinct.h"
#include "query/scan/labels.h"
#include "query/scan/numbers.h"
#include "store/summary/aggregate_codec.h"
#include "unit.h"

#define NUMBERS 3000
#define PARTS 3

static uint64_t hash_of_number(uint64_t number) { return hash_bytes(SLICE_OF_OBJECT(number)); }

/* Returns a number from 0 to below 1. */
static double scattered(uint64_t number) { return ldexp((double)(hash_of_number(number) >> 11), -53); }

static double fraction(uint64_t i) { return scattered(i) / 1000; }
static double either_sign(uint64_t i) { return i % 10 ? (scattered(i) - 0.7) * 1e6 : 0; }
static double small_integer(uint64_t i) { return floor(scattered(i) * 200) - 120; }
static double any_double(uint64_t i) { return ldexp(i % 2 ? 1.5 : -1.25, (int)(scattered(i) * 2090) - 1070); }
static double extreme(uint64_t i) { return i % 3 ? DBL_MAX : DBL_TRUE_MIN; }

static int by_size(const void *a, const void *b) { return COMPARE(*(const double *)a, *(const double *)b); }

static void add_real(number_summary *s, double real, arena *memory) {
    value number;
    check(value_as_number(value_of_double(real), &number) && number_summary_add(s, number, WEIGHT_OF_ONE, memory), "%g",
          real);
}

static void merge_numbers(number_summary *into, const number_summary *part, arena *memory) {
    buffer encoded = {0};
    number_summary_encode(part, true, &encoded);
    pb_reader r = pb_open(buffer_slice(&encoded));
    check(number_summary_merge(into, memory, &r) && !r.broken && !pb_more(&r), "the encoded form is not read whole");
    buffer_free(&encoded);
}

static void check_percentiles(double (*make)(uint64_t), size_t count) {
    static double numbers[NUMBERS];
    arena memory = {0};
    number_summary whole = {0}, parts[PARTS] = {0}, merged = {0};
    for (size_t i = 0; i < count; i++) {
        numbers[i] = make(i);
        add_real(&whole, numbers[i], &memory);
        add_real(&parts[i % PARTS], numbers[i], &memory);
    }
    for (size_t i = 0; i < PARTS; i++) merge_numbers(&merged, &parts[i], &memory);
    qsort(numbers, count, sizeof *numbers, by_size);
    for (unsigned percent = 1; percent <= 100; percent++) {
        double wanted = numbers[(count * percent + 99) / 100 - 1],
               got = number_summary_percentile(&whole, percent).number;
        check(fabs(got - wanted) <= fabs(wanted) / 100, "p%u of %zu is %g, not %g", percent, count, got, wanted);
        check(number_summary_percentile(&merged, percent).number == got, "p%u differs when merged", percent);
    }
    check(number_summary_min(&merged).number == numbers[0] && number_summary_max(&merged).number == numbers[count - 1],
          "the extremes are wrong");
    check(count > 10 || memory.size <= 8 * KIB, "%zu numbers take %zu bytes", count, memory.size);
    arena_free(&memory);
}

static void percentiles_are_within_one_percent(void **state) {
    (void)state;
    double (*const makers[])(uint64_t) = {fraction, either_sign, small_integer, any_double, extreme};
    const size_t counts[] = {1, 2, 10, 100, NUMBERS};
    for (size_t i = 0; i < COUNT(makers); i++) {
        for (size_t k = 0; k < COUNT(counts); k++) check_percentiles(makers[i], counts[k]);
    }
}

static void durations_get_the_buckets_of_summaries(void **state) {
    (void)state;
    for (uint64_t i = 1; i < 100000; i++) {
        int64_t duration_ns = i < 50000 ? (int64_t)i : (int64_t)exp2(scattered(i) * 44);
        check(sketch_bucket_of_double((double)duration_ns) == sketch_bucket(duration_ns), "%ld", duration_ns);
    }
}

static void sums_lose_nothing(void **state) {
    (void)state;
    number_summary integers = {0}, reals = {0}, merged = {0};
    for (size_t i = 0; i < 5; i++) number_summary_add(&integers, value_of_int(INT64_MIN + 1), WEIGHT_OF_ONE, NULL);
    merge_numbers(&merged, &integers, NULL);
    figure sum = number_summary_sum(&merged);
    check(sum.is_integer && (__int128)sum.number + (__int128)sum.remainder == (__int128)(INT64_MIN + 1) * 5,
          "it is inexact");
    const double terms[] = {1e300, 0.25, -1e300, 0.5};
    for (size_t i = 0; i < COUNT(terms); i++) add_real(&reals, terms[i], NULL);
    check(number_summary_sum(&reals).number == 0.75, "small terms are lost");
}

static void only_finite_numbers_are_numbers(void **state) {
    (void)state;
    const struct {
        value given;
        double wanted;
    } cases[] = {
        {value_of_string(SLICE("-1.5e3")), -1500}, {value_of_string(SLICE("007")), 7},
        {value_of_string(SLICE("1e999")), NAN},    {value_of_string(SLICE("")), NAN},
        {value_of_string(SLICE("3ms")), NAN},      {value_of_double(NAN), NAN},
        {value_of_double(-INFINITY), NAN},         {value_of_bool(true), NAN},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        value number;
        bool is_number = value_as_number(cases[i].given, &number);
        check(is_number ? (double)number.integer == cases[i].wanted : isnan(cases[i].wanted), "case %zu", i);
    }
}

static void distinct_counts_are_exact_or_near(void **state) {
    (void)state;
    const uint64_t counts[] = {0, 1, 3, 100, DISTINCT_EXACT_MAX, DISTINCT_EXACT_MAX + 1, 9000, 30000, 160000, 700000};
    for (size_t k = 0; k < COUNT(counts); k++) {
        arena memory = {0};
        distinct_set whole = {0}, parts[PARTS] = {0}, merged = {0};
        for (uint64_t i = 0; i < counts[k]; i++) { /* The parts overlap, and the last stays small. */
            uint64_t hash = hash_of_number(k << 32 | i);
            check(distinct_add(&whole, &memory, hash) && distinct_add(&parts[i % 2], &memory, hash) &&
                      distinct_add(&parts[i < 50 ? 2 : 0], &memory, hash),
                  "no memory");
        }
        for (size_t i = PARTS; i-- > 0;) {
            buffer encoded = {0};
            distinct_encode(&parts[i], &encoded);
            pb_reader r = pb_open(buffer_slice(&encoded));
            check(distinct_merge(&merged, &memory, &r) && !r.broken && !pb_more(&r),
                  "the encoded form is not read whole");
            buffer_free(&encoded);
        }
        double wanted = (double)counts[k], got = (double)distinct_count(&whole);
        bool is_exact = counts[k] <= DISTINCT_EXACT_MAX;
        check(distinct_is_exact(&whole) == is_exact && fabs(got - wanted) <= (is_exact ? 0 : wanted * 0.02),
              "%g, not %g", got, wanted);
        check(distinct_count(&merged) == distinct_count(&whole), "%g differs when merged", wanted);
        arena_free(&memory);
    }
}

static void keys_are_ordered_label_by_label(void **state) {
    (void)state;
    const slice rising[] = {SLICE("\xFE"),    SLICE("\xFEz"),  SLICE("a\xFEz"),
                            SLICE("a\0\xFE"), SLICE("ab\xFE"), SLICE("\xC3\xA9\xFE")};
    for (size_t i = 0; i < COUNT(rising); i++) {
        for (size_t k = 0; k < COUNT(rising); k++)
            check(labels_compare(rising[i], rising[k]) == COMPARE(i, k), "%zu and %zu", i, k);
    }
}

static void durations_of_every_length_are_read_from_summaries(void **state) {
    (void)state;
    for (unsigned shift = 0; shift < 64; shift++) {
        uint64_t number = (hash_of_number(shift) | UINT64_C(1) << 63) >> shift;
        char bytes[2 * PB_VARINT_MAX_BYTES];
        memset(bytes, shift % 2 ? 0xFF : 0x7F, sizeof bytes);
        size_t size = pb_encode_varint(bytes, number);
        for (size_t given = 0; given <= sizeof bytes; given++) {
            pb_reader r = pb_open((slice){bytes, given});
            uint64_t found = aggregate_read_duration(&r);
            check(given < size ? r.broken : !r.broken && found == number && pb_left(&r) == given - size,
                  "%u bits in %zu bytes", 64 - shift, given);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_within_one_percent),
        cmocka_unit_test(durations_get_the_buckets_of_summaries),
        cmocka_unit_test(sums_lose_nothing),
        cmocka_unit_test(only_finite_numbers_are_numbers),
        cmocka_unit_test(distinct_counts_are_exact_or_near),
        cmocka_unit_test(keys_are_ordered_label_by_label),
        cmocka_unit_test(durations_of_every_length_are_read_from_summaries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
