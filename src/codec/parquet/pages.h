/* pages.h: verifies and decompresses the pages of a column chunk. values.h then decodes them.
 *
 * A page's checksum does not cover its header, so all that a header says is held against the footer. The caller must
 * therefore have verified that. */
#pragma once

#include <zstd.h>

#include "codec/parquet/footer.h"

/* So many bytes may be read past the end of a page, so that decoders need no loop for their last few values. */
#define PARQUET_PADDING 64

typedef struct {
    parquet_chunk chunk;
    /* A bit for each row that is not NULL, and zeros up to the end of the last word. It is NULL if no row is NULL. */
    const uint64_t *present;
    slice values;     /* The encoded values of those rows. */
    slice dictionary; /* Its encoded entries, if the chunk has one. */
    size_t dictionary_count;
    bool has_checksums; /* Files from earlier releases have none, and must be verified in another way. */
} parquet_pages;

/* `stored` is the chunk's range of the file, followed by PARQUET_PADDING bytes. The result lives in `memory`, and
 * borrows `stored` too unless the chunk is compressed. */
bool parquet_pages_open(const parquet_chunk *chunk, slice stored, ZSTD_DCtx *zstd, arena *memory, parquet_pages *out,
                        error *err);

static inline bool parquet_is_present(const uint64_t *present, size_t row) {
    return !present || present[row / 64] >> row % 64 & 1;
}
