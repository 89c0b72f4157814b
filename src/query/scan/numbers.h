/* numbers.h: which values are numbers, and the sum, the extremes and the percentiles of a group's numbers.
 *
 * A number counts with a weight (model/sampling.h). Integers are kept apart from doubles, so that they stay exact. */
#pragma once

#include "model/sampling.h"
#include "query/scan/number_sketch.h"

/* Gives an integer, a finite double, or the one that a string holds. A double that is a whole number becomes an
 * integer, unless it is too large to have been one exactly. Returns false for any other value. */
bool value_as_number(value v, value *out);

/* The value of a statistic. */
typedef struct {
    double number;       /* It is NAN if there is none. */
    double remainder;    /* What `number` lacks of an integer that a double cannot hold. */
    bool is_integer;     /* The sum of those two is exact, and whole. */
    bool is_approximate; /* It is a distinct count that was estimated. */
} figure;

static inline figure figure_of(double number) {
    return (figure){.number = number, .remainder = 0, .is_integer = false, .is_approximate = false};
}

/* A summary of all zeros is empty. */
typedef struct {
    struct {
        uint64_t weight;
        __int128 sum; /* Each term is multiplied by its weight. */
        int64_t min, max;
    } __attribute__((packed, aligned(8))) integers;
    struct {
        uint64_t weight;
        double sum, lost; /* `lost` is what rounding has taken from the sum. */
        double min, max;
    } reals;
    number_sketch sketch;
} number_summary;

/* Adds what value_as_number gave. Unless `memory` is NULL it does so to the sketch too, and is false if that refuses.
 */
bool number_summary_add(number_summary *s, value number, uint64_t weight, arena *memory);

void number_summary_encode(const number_summary *s, bool with_sketch, buffer *out);
/* Returns false if `memory` refuses. */
bool number_summary_merge(number_summary *s, arena *memory, pb_reader *encoded);

figure number_summary_sum(const number_summary *s);
figure number_summary_mean(const number_summary *s);
figure number_summary_min(const number_summary *s);
figure number_summary_max(const number_summary *s);
/* The numbers must have been added to the sketch. */
figure number_summary_percentile(number_summary *s, unsigned percent);

/* The extremes are known exactly, and each weighs at least one row. These say whether a rank is surely theirs. */
static inline bool rank_is_lowest(uint64_t rank) { return rank <= WEIGHT_OF_ONE; }
static inline bool rank_is_highest(uint64_t rank, uint64_t weight) { return rank + WEIGHT_OF_ONE > weight; }
