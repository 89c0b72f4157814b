/* hash.h: XXH3, whose values are stable between versions and machines, so stored formats may hold them. */
#pragma once

#ifndef __clang_analyzer__ /* The analyser would explore all of it again for every caller. */
#define XXH_INLINE_ALL
#endif
#define XXH_STATIC_LINKING_ONLY /* This shows the size of its state. */
#include <xxhash.h>

#include "base/slice.h"

typedef struct {
    uint64_t low, high;
} hash128;

static inline uint64_t hash_seeded(slice s, uint64_t seed) {
    return XXH3_64bits_withSeed(s.len ? s.ptr : "", s.len, seed);
}

static inline uint64_t hash_bytes(slice s) { return XXH3_64bits(s.len ? s.ptr : "", s.len); }

/* A hasher gives what hash_bytes would, for bytes that come in pieces. */
typedef XXH3_state_t hasher;

static inline void hasher_start(hasher *h) {
    XXH3_INITSTATE(h);
    XXH3_64bits_reset(h);
}
static inline void hasher_add(hasher *h, slice s) { XXH3_64bits_update(h, s.len ? s.ptr : "", s.len); }
static inline uint64_t hasher_value(const hasher *h) { return XXH3_64bits_digest(h); }

static inline hash128 hash_wide(slice s) {
    XXH128_hash_t hash = XXH3_128bits(s.len ? s.ptr : "", s.len);
    return (hash128){hash.low64, hash.high64};
}

static inline bool hash128_equal(hash128 a, hash128 b) { return a.low == b.low && a.high == b.high; }

/* Picks one of 2^bits slots of a cache for a pointer. */
static inline size_t hash_pointer_slot(const void *pointer, unsigned bits) {
    return (size_t)((uintptr_t)pointer * UINT64_C(0x9E3779B97F4A7C15) >> (64 - bits));
}
