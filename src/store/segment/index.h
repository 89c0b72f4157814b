/* index.h: the format of a segment's index, which says which blocks of its spans or logs can hold a time, a trace or a
 * word. docs/formats/index.md describes its bytes.
 *
 * A block is a fixed number of consecutive rows, and normally one Parquet row group. An index may name a block that
 * has no match, but never misses one. write/index_writer.h makes an index, and read/index_reader.h searches it. */
#pragma once

#include "store/segment/container.h"

#define BLOCK_ROWS ((size_t)32768)
#define BLOCKS_MAX 256
#define SEGMENT_ROWS_MAX (BLOCKS_MAX * BLOCK_ROWS)

#define INDEX_FORMAT ((container_format){{'P', 'T', 'I', 'X'}, 1})

/* The fields of the root. Files hold these numbers. */
enum {
    INDEX_BLOCK_TIMES = 1,
    INDEX_TRACES = 2,
    INDEX_TEXT_WORDS = 3,
    INDEX_ATTRIBUTE_WORDS = 4,
    INDEX_WORDS_VERSION = 5,
};

/* The times of a block's first and last row. INDEX_BLOCK_TIMES is an array of these. */
typedef struct {
    int64_t min_ns, max_ns;
} block_times;

/* Each block has a Bloom filter for each domain, so that the few message templates of its logs do not share a filter
 * with the ids in their attributes. */
typedef enum { WORDS_OF_TEXT, WORDS_OF_ATTRIBUTES } word_domain;
#define WORD_DOMAINS 2

/* A Bloom filter is an array of cells. A word sets one bit in each lane of one cell, so a lookup touches one cache
 * line. */
typedef struct {
    uint64_t lanes[8];
} bloom_cell;

/* Maps the high half of a hash to a number below `places`: a cell of a Bloom filter, or a bucket of traces. */
static inline size_t index_place(uint64_t hash, size_t places) { return (size_t)((hash >> 32) * places >> 32); }

static inline uint64_t bloom_lane_bit(uint64_t hash, size_t lane) {
    return UINT64_C(1) << (hash * UINT64_C(0xD6E8FEB86659FD93) >> (16 + 6 * lane) & 63);
}

/* An entry of the trace index is 24 bits: the low bits of the id's hash, above the block's number. */
#define TRACE_ENTRY_BYTES 3
static inline uint32_t trace_entry(uint64_t hash, unsigned block_bits, size_t block) {
    return (uint32_t)(hash << block_bits | block) & 0xFFFFFF;
}

/* Returns the fewest bits that can number so many blocks. */
static inline unsigned trace_block_bits(size_t blocks) { return blocks > 1 ? 64 - __builtin_clzll(blocks - 1) : 0; }
