/* blob.h: the blobs of a part, which the table `pieces` holds. docs/formats/sqlite.md
 *
 * Each but the Bloom filter holds a fixed number of sections, in one zstd frame or in several. Reading a blob needs a
 * transaction, and fails with ERR_CORRUPT if the blob is missing or damaged. */
#pragma once

#include "store/sqlite/part/parts.h"

/* Fails for a blob whose bytes break the format. */
#define blob_malformed(err) error_fail(err, ERR_CORRUPT, "a piece of a part is malformed")

/* Finds an id that is above that of every stored part. */
bool blob_next_part_id(db *d, int64_t *out, error *err);

#define BLOB_SECTIONS_MAX 14

typedef enum {
    BLOB_READ_WHOLE,      /* Readers need all of the blob, so it is one frame. */
    BLOB_READ_BY_SECTION, /* Its large sections get frames of their own, so that a reader can leave them alone. */
} blob_use;

/* Replaces what `out` holds with a blob of the sections. It fails for lack of memory if any of them has failed. */
bool blob_compress(ZSTD_CCtx *compressor, const buffer *const *sections, size_t count, blob_use use, buffer *out,
                   error *err);
/* Stores a blob that the part does not have yet, and counts it in the part's `kinds` and `bytes`. */
bool blob_store(db *d, part *of, blob_kind kind, slice bytes, error *err);
bool blob_remove_all(db *d, int64_t part_id, error *err);

/* Reads, verifies and decompresses only the frames whose sections are asked for. It holds the connection's lock only
 * while it reads, so the readers of several threads may share one connection. */
typedef struct {
    db *db;
    sqlite3_blob *handle;
    arena *memory;
    size_t count;
    /* Each section's frame lies in the blob from `from` until `to`. */
    struct {
        uint32_t from, to;
    } frames[BLOB_SECTIONS_MAX];
    slice sections[BLOB_SECTIONS_MAX]; /* One that has not been read has no `ptr`. */
} blob_reader;

/* Opens a blob that has exactly `count` sections. Close the reader even if this fails. */
bool blob_reader_open(blob_reader *r, db *d, int64_t part_id, blob_kind kind, size_t count, arena *memory, error *err);
void blob_reader_close(blob_reader *r);
/* Gives a section, which lives in the reader's memory and may be changed there. COLUMN_PADDING bytes after its end may
 * be read. */
bool blob_reader_section(blob_reader *r, size_t number, slice *out, error *err);

/* Decompresses all of a blob into `memory`, and splits it into exactly `count` sections. */
bool blob_read_sections(db *d, int64_t part_id, blob_kind kind, arena *memory, slice *sections, size_t count,
                        error *err);
/* Opens a blob so that some of its bytes can be read. Close it with sqlite3_blob_close. Neither takes the lock. */
bool blob_open(db *d, int64_t part_id, blob_kind kind, sqlite3_blob **out, error *err);
