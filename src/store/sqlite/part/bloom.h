/* bloom.h: a Bloom filter of a part's trace ids and words. A search reads one line of it for each key, and only then
 * the rows, so it is the index for all three of traces, text and attribute values. */
#pragma once

#include "store/scan.h"
#include "store/sqlite/part/parts.h"

/* Keys are gathered in a buffer, as uint64_t. words_hash adds those of words. */
static inline uint64_t part_bloom_trace_key(const trace_id *id) { return hash_bytes(SLICE_OF_OBJECT(*id)); }
void part_bloom_add_values(buffer *keys, value_walk pairs);

/* Replaces what `out` held. */
bool part_bloom_build(const buffer *keys, buffer *out, error *err);

/* Clears `*may_match` only if no row of the part can match the filter. `keys` is room to work in. */
bool part_bloom_may_match(db *d, const part *p, const filter *f, buffer *keys, bool *may_match, error *err);
bool part_bloom_verify(db *d, const part *p, error *err);
