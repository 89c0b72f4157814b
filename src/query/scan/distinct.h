/* distinct.h: counts different values by their 64-bit hashes.
 *
 * A set keeps the hashes themselves while they are few, and then becomes a HyperLogLog. What it holds depends only on
 * which hashes it was given, so neither their order nor the number of workers changes a count. */
#pragma once

#include "base/arena.h"
#include "base/pb.h"

/* The hashes of so many values take as much memory as the HyperLogLog. */
#define DISTINCT_EXACT_MAX 5000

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

/* Unless it is exact, the count has a standard error of 0.41%. */
uint64_t distinct_count(const distinct_set *s);
