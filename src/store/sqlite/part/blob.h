/* blob.h: the blobs of a part, which the table `pieces` holds. docs/formats/sqlite.md
 *
 * Each but the Bloom filter is one zstd frame that holds a fixed number of sections. Reading a blob needs a
 * transaction, and fails with ERR_CORRUPT if the blob is missing or damaged. */
#pragma once

#include "store/sqlite/part/parts.h"

/* Fails for a blob whose bytes break the format. */
#define blob_malformed(err) error_fail(err, ERR_CORRUPT, "a piece of a part is malformed")

/* Finds an id that is above that of every stored part. */
bool blob_next_part_id(db *d, int64_t *out, error *err);

/* Replaces what `out` holds with a frame of the sections. It fails for lack of memory if any of them has failed. */
bool blob_compress(ZSTD_CCtx *compressor, const buffer *const *sections, size_t count, buffer *out, error *err);
/* Stores a blob that the part does not have yet, and counts it in the part's `kinds` and `bytes`. */
bool blob_store(db *d, part *of, blob_kind kind, slice bytes, error *err);
bool blob_remove_all(db *d, int64_t part_id, error *err);

/* Decompresses a blob into `memory`, and splits it into exactly `count` sections. */
bool blob_read_sections(db *d, int64_t part_id, blob_kind kind, arena *memory, slice *sections, size_t count,
                        error *err);
/* Opens a blob so that some of its bytes can be read. Close it with sqlite3_blob_close. */
bool blob_open(db *d, int64_t part_id, blob_kind kind, sqlite3_blob **out, error *err);
