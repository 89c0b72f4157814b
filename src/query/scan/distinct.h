/* distinct.h: counts different values by their 64-bit hashes.
 *
 * A set keeps the hashes themselves while they are few, and then becomes a HyperLogLog. What it holds depends only on
 * which hashes it was given, so neither their order nor the number of workers changes a count. */
#pragma once

#include "base/arena.h"
#include "base/pb.h"

/* The hashes of so many values take as much memory as the HyperLogLog. */
#define DISTINCT_EXACT_MAX 5000
/* The standard error is 1.04 over the root of the number of registers, so with 2^16 of them 2% is five times that. */
#define DISTINCT_INDEX_BITS 16

/* A set of all zeros is empty. */
typedef struct {
    union {
        uint64_t *slots;    /* A hash table of the hashes, in which 0 is a free slot. */
        uint8_t *registers; /* These replace it once `count` passes DISTINCT_EXACT_MAX. */
    };
    uint32_t count, slot_count;
} distinct_set;

/* These two return false if `memory` refuses. */
bool distinct_add(distinct_set *s, arena *memory, uint64_t hash);
bool distinct_merge(distinct_set *s, arena *memory, pb_reader *encoded);

void distinct_encode(const distinct_set *s, buffer *out);

static inline bool distinct_is_exact(const distinct_set *s) { return s->count <= DISTINCT_EXACT_MAX; }

/* Fetches what distinct_add will look at. */
PREFETCHER distinct_prefetch(const distinct_set *s, uint64_t hash) {
    if (!distinct_is_exact(s)) __builtin_prefetch(&s->registers[hash >> (64 - DISTINCT_INDEX_BITS)]);
    if (s->slot_count) __builtin_prefetch(&s->slots[hash & (s->slot_count - 1)]);
}

/* Unless it is exact, the count has a standard error of 0.41%. */
uint64_t distinct_count(const distinct_set *s);
