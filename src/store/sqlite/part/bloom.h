/* bloom.h: the Bloom filter of a part's spans or logs. docs/formats/sqlite.md
 *
 * It holds the keys (store/index_keys.h) of their trace ids, of all their texts, and of the attributes of the rows,
 * their events and their resources. So it is the one index for traces, text and attribute values. A search reads one
 * small line of it for each key, and only then the rows. */
#pragma once

#include "store/index_keys.h"
#include "store/sqlite/part/parts.h"

/* Replaces what `out` holds with the filter of some keys, which may repeat. */
bool part_bloom_build(const buffer *keys, buffer *out, error *err);

/* Sets `*may_match` to false if no row of the part can match the filter, and otherwise to true. A part without a Bloom
 * filter may always match. The contents of `scratch` are overwritten. It takes the connection's lock. */
bool part_bloom_may_match(db *d, const part *p, const filter *f, buffer *scratch, bool *may_match, error *err);
/* Checks every line against its checksum. The part must have a Bloom filter. */
bool part_bloom_verify(db *d, const part *p, error *err);
