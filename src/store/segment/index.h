/* index.h: which blocks of a segment's spans or logs can hold a time, a trace or a word. docs/formats/index.md
 *
 * A block is a fixed number of consecutive rows, and normally one Parquet row group. An index may name a block that
 * has no match, but never misses one. */
#pragma once

#include "model/record.h"
#include "model/words.h"
#include "store/segment/container.h"

#define BLOCK_ROWS ((size_t)32768)
#define BLOCKS_MAX 256
#define SEGMENT_ROWS_MAX (BLOCKS_MAX * BLOCK_ROWS)

#define INDEX_FORMAT ((container_format){{'P', 'T', 'I', 'X'}, 1})
enum {
    INDEX_BLOCK_TIMES = 1,
    INDEX_TRACES = 2,
    INDEX_WORDS = 3, /* And the next, one for each word_domain. */
    INDEX_WORDS_VERSION = 5,
};

/* A log's few message templates should not share a filter with the ids in its attributes. */
typedef enum { WORDS_OF_TEXT, WORDS_OF_ATTRIBUTES } word_domain;
#define WORD_DOMAINS 2

/* A word sets one bit in each lane of one cell, so a lookup touches one cache line. */
typedef struct {
    uint64_t lanes[8];
} bloom_cell;

static inline size_t index_place(uint64_t hash, size_t places) { return (size_t)((hash >> 32) * places >> 32); }

static inline uint64_t bloom_lane_bit(uint64_t hash, size_t lane) {
    return UINT64_C(1) << (hash * UINT64_C(0xD6E8FEB86659FD93) >> (16 + 6 * lane) & 63);
}

/* An entry of the trace index is 24 bits: the low bits of the id's hash, above the block's number. */
#define TRACE_ENTRY_BYTES 3
static inline uint32_t trace_entry(uint64_t hash, unsigned block_bits, size_t block) {
    return (uint32_t)(hash << block_bits | block) & 0xFFFFFF;
}
static inline unsigned trace_block_bits(size_t blocks) { return blocks > 1 ? 64 - __builtin_clzll(blocks - 1) : 0; }

/* ---- index_write.c ---- */

typedef struct index_writer index_writer;

/* NULL without memory. Later failures surface in index_writer_save. */
index_writer *index_writer_create(signal_kind signal);
/* In the order of the file, which is that of time. */
void index_writer_add(index_writer *w, const record *row);
bool index_writer_save(index_writer *w, fs *disk, const char *path, error *err);
void index_writer_destroy(index_writer *w);

/* ---- index_read.c ---- */

typedef struct {
    uint64_t bits[BLOCKS_MAX / 64];
} block_set;

static inline bool block_set_has(const block_set *set, size_t block) { return set->bits[block / 64] >> block % 64 & 1; }
static inline void block_set_add(block_set *set, size_t block) { set->bits[block / 64] |= UINT64_C(1) << block % 64; }
static inline bool block_set_is_empty(const block_set *set) { return memcmp(set, &(block_set){{0}}, sizeof *set) == 0; }

static inline void block_set_intersect(block_set *set, const block_set *other) {
    for (size_t i = 0; i < COUNT(set->bits); i++) set->bits[i] &= other->bits[i];
}

static inline void block_set_unite(block_set *set, const block_set *other) {
    for (size_t i = 0; i < COUNT(set->bits); i++) set->bits[i] |= other->bits[i];
}

typedef struct {
    int64_t min_ns, max_ns;
} block_times;

typedef struct {
    container_reader *file;
    size_t block_count;
    const block_times *times;
    slice traces, words[WORD_DOMAINS];
    unsigned words_version;
} segment_index;

bool index_open(segment_index *index, container_reader *file, const char *path, arena *memory, error *err);

/* Each adds to `out`. Text without words is in every block. */
void index_find_times(const segment_index *index, int64_t from_ns, int64_t to_ns, block_set *out);
bool index_find_trace(const segment_index *index, slice id, block_set *out, error *err);
bool index_find_words(const segment_index *index, word_domain domain, slice text, words_fit fit, block_set *out,
                      error *err);
