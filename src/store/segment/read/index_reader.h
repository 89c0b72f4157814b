/* index_reader.h: finds the blocks of a segment that can hold a time, a trace or a word. index.h has the format. */
#pragma once

#include "store/index_keys.h"
#include "store/segment/index.h"
#include "store/segment/read/container_reader.h"

/* A set of the blocks of one segment. A set of zeros is empty. */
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
    container_reader *file;
    size_t block_count; /* From 1 to BLOCKS_MAX. */
    const block_times *times;
    slice traces, words[WORD_DOMAINS]; /* The fields of the root that locate the trace index and the Bloom filters. */
    unsigned words_version;
} segment_index;

/* Opens `file` and reads its root. The index is valid while that stays open and `memory` is kept. */
bool index_open(segment_index *index, container_reader *file, const segment *from, arena *memory, error *err);

/* Each of these adds to `out` the blocks that may have what it looks for. A phrase without words is in every
 * block. */
void index_find_times(const segment_index *index, int64_t from_ns, int64_t to_ns, block_set *out);
bool index_find_trace(const segment_index *index, const trace_id *id, block_set *out, error *err);
bool index_find_phrase(const segment_index *index, word_domain domain, index_phrase phrase, block_set *out, error *err);
