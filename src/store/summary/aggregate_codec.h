/* aggregate_codec.h: encodes the aggregate of a group of spans or logs as a cell of a summary's block, and decodes it.
 * docs/formats/summary.md has the bytes. */
#pragma once

#include "model/sketch.h"
#include "store/summary/levels.h"

/* A sketch in a form that is quick to fill and to empty. One of zeros is empty. Free `encoded` at the end. */
typedef struct {
    uint64_t counts[SKETCH_BUCKETS];
    uint64_t used[SKETCH_BUCKETS / 64 + 1]; /* A bit for each bucket that has been added to. */
    buffer encoded;                         /* Scratch memory for aggregate_encode. */
} sketch_builder;

static inline void sketch_builder_add(sketch_builder *b, uint16_t bucket, uint64_t count) {
    b->counts[bucket] += count;
    b->used[bucket / 64] |= UINT64_C(1) << bucket % 64;
}

static inline void sketch_builder_add_encoded(sketch_builder *b, slice encoded) {
    for (sketch_walk w = {pb_open(encoded)}; sketch_next(&w);) sketch_builder_add(b, w.bucket, w.count);
}

/* Appends a cell to the block, whose groups must come in rising order. It empties `durations`, which is NULL for logs.
 * `sampled` says whether the group has MARK_SAMPLED. A lack of memory is remembered in the block's buffer. */
void aggregate_encode(level_block *block, uint32_t group_number, const aggregate *rows, bool sampled,
                      sketch_builder *durations);

typedef struct {
    uint64_t group_number;
    uint64_t count;
    slice latency; /* The encoded durations of spans, for aggregate_decode_latency. */
} aggregate_cell;

/* Reads the next cell of a block. `cell` must hold the one before, or zeros for the first. Returns false at the end, or
 * with `cells->broken` set if the cell is malformed or its group is not below `group_count`. */
static inline bool aggregate_decode(pb_reader *cells, signal_kind signal, size_t group_count, aggregate_cell *cell) {
    if (!pb_more(cells)) return false;
    cell->group_number += pb_read_varint(cells);
    cell->count = pb_read_varint(cells);
    if (signal == SIGNAL_SPANS) cell->latency = pb_read_bytes(cells);
    if (cell->group_number >= group_count) pb_break(cells);
    return !cells->broken;
}

/* Does what pb_read_varint does. Durations take from three to six bytes at random, so this has no branch for each. */
static inline uint64_t aggregate_read_duration(pb_reader *r) {
    uint64_t word;
    if (UNLIKELY(pb_left(r) < sizeof word)) return pb_read_varint(r);
    memcpy(&word, r->at, sizeof word);
    uint64_t last_bytes = ~word & UINT64_C(0x8080808080808080);
    if (UNLIKELY(!last_bytes)) return pb_read_varint(r);
    r->at += __builtin_ctzll(last_bytes) / 8 + 1;
    word &= last_bytes ^ (last_bytes - 1);
    word = (word & UINT64_C(0x007F007F007F007F)) | (word & UINT64_C(0x7F007F007F007F00)) >> 1;
    word = (word & UINT64_C(0x00003FFF00003FFF)) | (word & UINT64_C(0x3FFF00003FFF0000)) >> 2;
    return (word & UINT64_C(0x000000000FFFFFFF)) | (word & UINT64_C(0x0FFFFFFF00000000)) >> 4;
}

/* Fills in the rest of an aggregate whose count is set, and returns the encoded sketch. */
static inline slice aggregate_decode_latency(slice latency, bool sampled, aggregate *out) {
    pb_reader r = pb_open(latency);
    out->weight = sampled ? pb_read_varint(&r) : out->count;
    out->total_ns = aggregate_read_duration(&r);
    out->total_ns |= (unsigned __int128)pb_read_varint(&r) << 64;
    out->min_ns = (int64_t)aggregate_read_duration(&r);
    out->max_ns = (int64_t)((uint64_t)out->min_ns + aggregate_read_duration(&r));
    out->satisfied = out->weight - pb_read_varint(&r);
    out->tolerating = pb_read_varint(&r);
    return pb_read_raw(&r, pb_left(&r));
}
