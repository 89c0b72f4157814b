/* sketch.h: durations counted in logarithmic buckets, so that percentiles can be merged.
 *
 * Bucket 0 holds a duration of 0, and bucket b > 0 holds [2^((b-1)/40), 2^(b/40)) ns. A bucket's middle is within
 * 0.87% of all that it holds. Every engine uses these buckets, and summaries store their numbers. */
#pragma once

#include <math.h>

#include "base/arena.h"
#include "base/pb.h"

#define SKETCH_BUCKETS_PER_DOUBLING 40
#define SKETCH_BUCKETS (63 * SKETCH_BUCKETS_PER_DOUBLING + 2)

static inline uint16_t sketch_bucket(int64_t duration_ns) {
    return duration_ns > 0 ? (uint16_t)(1 + SKETCH_BUCKETS_PER_DOUBLING * log2((double)duration_ns)) : 0;
}

/* Each bucket is wider than a 128th of a doubling, so at most one ends inside the numbers that share these bits. */
#define SKETCH_LEADING_BITS 7
#define SKETCH_FRACTION_BITS 52

typedef struct {
    uint64_t next_fraction; /* Where the next bucket starts. */
    int bucket;             /* The bucket of the least number, within its doubling. */
} sketch_edge;
extern sketch_edge sketch_edges[1 << SKETCH_LEADING_BITS];

/* Returns 1 + floor(40 * log2(magnitude)) for any finite number above 0, without taking the logarithm. From 1 on that
 * is the bucket of a duration, and below it goes on down to -42959. */
static inline int sketch_bucket_of_double(double magnitude) {
    int doublings = -1023;
    if (UNLIKELY(magnitude < 0x1p-1022)) { /* Such a number has leading zeros. */
        magnitude *= 0x1p64;
        doublings -= 64;
    }
    uint64_t bits = pb_double_bits(magnitude), fraction = bits & ((UINT64_C(1) << SKETCH_FRACTION_BITS) - 1);
    const sketch_edge *edge = &sketch_edges[fraction >> (SKETCH_FRACTION_BITS - SKETCH_LEADING_BITS)];
    doublings += (int)(bits >> SKETCH_FRACTION_BITS);
    return 1 + doublings * SKETCH_BUCKETS_PER_DOUBLING + edge->bucket + (fraction >= edge->next_fraction);
}

static inline double sketch_middle(uint64_t bucket) {
    return bucket ? exp2(((double)bucket - 0.5) / SKETCH_BUCKETS_PER_DOUBLING) : 0;
}

/* A sketch of all zeros is empty. A chart has one for each endpoint and step, most of them nearly empty, so it starts
 * as a short list and becomes an array of counts when that fills. */
typedef struct {
    uint64_t *cells;
    uint16_t size, capacity; /* The capacity is that of the list, and is 0 once it has become an array. */
    uint16_t first;          /* The bucket of an array's first count. */
} sketch;

/* This is the part of sketch_add for a list, and for an array that lacks the bucket. Nothing else calls it. */
bool sketch_add_slow(sketch *s, arena *memory, uint16_t bucket, uint64_t count);

/* Adds to the count of a bucket. Returns false if `memory` refuses. */
static inline bool sketch_add(sketch *s, arena *memory, uint16_t bucket, uint64_t count) {
    if (s->capacity || (uint16_t)(bucket - s->first) >= s->size) return sketch_add_slow(s, memory, bucket, count);
    s->cells[bucket - s->first] += count;
    return true;
}

/* Appends the encoded form. */
void sketch_encode(const sketch *s, buffer *out);

/* Adds an encoded sketch, with each of its counts multiplied by `scale`. Returns false if `memory` refuses. */
bool sketch_add_encoded(sketch *s, arena *memory, slice encoded, uint64_t scale);

/* The encoded form has a varint for each bucket that is not empty, in order: its distance from the one before, and in
 * the lowest bits its count. If those are 0, the count follows. Most buckets so take one byte, and repeat too little
 * for zstd to find the many short matches that are slow to decompress. */
#define SKETCH_COUNT_BITS 3
#define SKETCH_SMALL_COUNT_MAX ((1U << SKETCH_COUNT_BITS) - 1)

static inline void sketch_encode_bucket(buffer *out, uint16_t *previous, uint16_t bucket, uint64_t count) {
    uint64_t small_count = count <= SKETCH_SMALL_COUNT_MAX ? count : 0, distance = (uint16_t)(bucket - *previous);
    pb_write_varint(out, distance << SKETCH_COUNT_BITS | small_count);
    if (!small_count) pb_write_varint(out, count);
    *previous = bucket;
}

#define SKETCH_OF_ONE_MAX_BYTES (2 * PB_VARINT_MAX_BYTES)

static inline slice sketch_encode_one(char scratch[static SKETCH_OF_ONE_MAX_BYTES], int64_t duration_ns,
                                      uint64_t count) {
    uint64_t small_count = count <= SKETCH_SMALL_COUNT_MAX ? count : 0;
    size_t size = pb_encode_varint(scratch, (uint64_t)sketch_bucket(duration_ns) << SKETCH_COUNT_BITS | small_count);
    if (!small_count) size += pb_encode_varint(scratch + size, count);
    return (slice){scratch, size};
}

/* Goes through the buckets of an encoded sketch. To start, set `rest` and leave the other members 0. */
typedef struct {
    pb_reader rest;
    uint16_t bucket;
    uint64_t count;
} sketch_walk;

static inline bool sketch_next(sketch_walk *w) {
    if (!pb_more(&w->rest)) return false;
    uint64_t both = pb_read_varint(&w->rest);
    w->bucket = (uint16_t)MIN(w->bucket + (both >> SKETCH_COUNT_BITS), SKETCH_BUCKETS - 1);
    w->count = both & SKETCH_SMALL_COUNT_MAX ? both & SKETCH_SMALL_COUNT_MAX : pb_read_varint(&w->rest);
    return true;
}

/* Returns the bucket that holds the `rank`th shortest duration, counting from 1. */
uint16_t sketch_bucket_at_rank(sketch *s, uint64_t rank);
static inline double sketch_at_rank(sketch *s, uint64_t rank) { return sketch_middle(sketch_bucket_at_rank(s, rank)); }

/* Returns the rank of a percentile among `count` values, by the nearest-rank method. */
static inline uint64_t rank_of_percentile(unsigned percent, uint64_t count) {
    return (uint64_t)(((unsigned __int128)count * percent + 99) / 100);
}
