/* random.h: SplitMix64, a small seeded generator for tests and benchmarks. Not for secrets. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t state; /* Any seed will do. */
} rng;

static inline uint64_t rng_next(rng *r) {
    uint64_t z = r->state += UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ z >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ z >> 27) * UINT64_C(0x94D049BB133111EB);
    return z ^ z >> 31;
}

/* Returns a number from 0 to just below `bound`. */
static inline uint64_t rng_below(rng *r, uint64_t bound) {
    return (uint64_t)((unsigned __int128)rng_next(r) * bound >> 64);
}

/* Returns a number from 0 to just below 1. */
static inline double rng_unit(rng *r) { return (double)(rng_next(r) >> 11) * 0x1p-53; }
