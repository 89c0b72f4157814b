/* lanes.h: sixteen bytes at a time, through the compiler's vectors, which become SSE2 or NEON.
 *
 * A comparison gives `lanes` too, with all bits set in each byte where it holds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define LANES 16

/* The bytes are signed, so every byte outside ASCII is below 0. */
typedef signed char lanes __attribute__((vector_size(LANES)));
typedef uint64_t lane_halves __attribute__((vector_size(LANES)));

static inline lanes lanes_load(const char *bytes) {
    lanes loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return loaded;
}

static inline lanes lanes_between(lanes bytes, uint8_t low, uint8_t high) {
    typedef uint8_t unsigned_lanes __attribute__((vector_size(LANES)));
    return (lanes)((unsigned_lanes)bytes - low <= (uint8_t)(high - low));
}

/* Returns the index of the first byte for which a comparison holds, or LANES if there is none. */
static inline unsigned lanes_first(lanes holds) {
#ifdef __SSE2__
    typedef char plain_lanes __attribute__((vector_size(LANES)));
    return (unsigned)__builtin_ctz((unsigned)__builtin_ia32_pmovmskb128((plain_lanes)holds) | 1U << LANES);
#else
    lane_halves halves = (lane_halves)holds;
    if (halves[0]) return (unsigned)__builtin_ctzll(halves[0]) / 8;
    return halves[1] ? LANES / 2 + (unsigned)__builtin_ctzll(halves[1]) / 8 : LANES;
#endif
}

static inline bool lanes_any(lanes holds) {
#ifdef __SSE2__
    typedef char plain_lanes __attribute__((vector_size(LANES)));
    return __builtin_ia32_pmovmskb128((plain_lanes)holds) != 0;
#else
    return (((lane_halves)holds)[0] | ((lane_halves)holds)[1]) != 0;
#endif
}

/* Returns a bit for each byte for which a comparison holds, the first byte's lowest. */
static inline unsigned lanes_bits(lanes holds) {
#ifdef __SSE2__
    typedef char plain_lanes __attribute__((vector_size(LANES)));
    return (unsigned)__builtin_ia32_pmovmskb128((plain_lanes)holds);
#else
    /* Each byte keeps a bit of its own, and the product adds those up in its top byte. */
    const uint64_t own_bits = UINT64_C(0x8040201008040201), each = UINT64_C(0x0101010101010101);
    lane_halves halves = (lane_halves)holds & own_bits;
    return (unsigned)(halves[0] * each >> 56 | halves[1] * each >> 56 << 8);
#endif
}
