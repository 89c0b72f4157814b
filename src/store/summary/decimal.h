/* decimal.h: a double that is a short decimal is stored as an integer, which compresses to a third of the size. */
#pragma once

#include "base/pb.h"

#define DECIMALS_MAX 6
/* This is well within a double's exact integers, so that scaling rounds to the right one. */
#define SCALED_MAX 1e14

/* Returns 10 to the power of `decimals`, or of DECIMALS_MAX if that is less. */
static inline double decimal_unit(unsigned decimals) {
    static const double powers[DECIMALS_MAX + 1] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};
    return powers[MIN(decimals, DECIMALS_MAX)];
}

static inline double decimal_unscale(int64_t scaled, unsigned decimals) {
    return (double)scaled / decimal_unit(decimals);
}

/* Returns the number times the unit, rounded. The magnitude of that product must be below SCALED_MAX. */
static inline int64_t decimal_round(double number, unsigned decimals) {
    return (int64_t)(number * decimal_unit(decimals) + __builtin_copysign(0.5, number));
}

/* Scales the number, and returns whether decimal_unscale would give back exactly the same bits. */
static inline bool decimal_scale(double number, unsigned decimals, int64_t *scaled) {
    if (!(__builtin_fabs(number) * decimal_unit(decimals) < SCALED_MAX)) return false;
    *scaled = decimal_round(number, decimals);
    return pb_double_bits(decimal_unscale(*scaled, decimals)) == pb_double_bits(number);
}
