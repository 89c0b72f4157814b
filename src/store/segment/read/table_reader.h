/* table_reader.h: reads the column chunks of one of a segment's Parquet files, and verifies each that it reads.
 *
 * Every function fails with ERR_CORRUPT if the file is missing or is not as it was written. */
#pragma once

#include "codec/parquet/values.h"
#include "store/segment/read/input.h"

typedef struct {
    segment_input input;
    parquet_footer footer;
    slice checksums;
    ZSTD_DCtx *zstd;
    buffer compressed;
    arena scratch; /* It is reset for each chunk. */
} table_reader;

/* The reader starts closed, and charges all that it allocates to the account. */
void table_reader_init(table_reader *t, account *memory);
void table_reader_free(table_reader *t);

/* Closes the file before, if any, and reads this one's footer into `memory`. `checksums` is the summary's list for the
 * file of rows (checksums.h). It is empty if the caller has verified the whole file. */
bool table_reader_open(table_reader *t, const segment *from, segment_file file, slice checksums, arena *memory,
                       error *err);
void table_reader_close(table_reader *t);
/* Frees the memory that is kept from one chunk to the next. */
void table_reader_release_memory(table_reader *t);
/* Does the same, and charges this account from now on. */
void table_reader_charge(table_reader *t, account *memory);

/* Finds a field by its name, and fails if that is not as it is defined. `*place` is TABLE_NO_FIELD if the file lacks
 * it. */
bool table_reader_find(const table_reader *t, parquet_field defined, size_t *place, error *err);
#define TABLE_NO_FIELD SIZE_MAX

/* Reads the pages of a chunk of this row group, for a function of values.h to which the caller then gives `memory` and
 * the reader's `scratch`. The pages are valid until the next call, but what decoded texts borrow is in `memory`. */
bool table_reader_load(table_reader *t, size_t group, const parquet_chunk *chunk, arena *memory, parquet_pages *out,
                       error *err);

/* The values of a chunk, with an item for each row. */
typedef struct {
    const uint64_t *present; /* As in parquet_pages. */
    uint64_t *numbers;       /* One of these two is set, by the field's type, which is not that of UUIDs. */
    slice *texts;
} table_cells;

/* Reads and decodes a chunk into `memory`. */
bool table_reader_cells(table_reader *t, size_t group, size_t place, arena *memory, table_cells *out, error *err);
