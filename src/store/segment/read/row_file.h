/* row_file.h: a segment's file of rows, and which of its fields hold what. For this folder only. */
#pragma once

#include "base/table.h"
#include "model/block/block.h"
#include "store/segment/read/summary_reader.h"
#include "store/segment/read/table_reader.h"

_Static_assert(ATTRIBUTE_COLUMNS_MAX <= BLOCK_ATTRIBUTE_COLUMNS_MAX, "a block can have every attribute column");

typedef struct {
    table_reader table;
    const summary *summary;
    size_t places[COLUMN_COUNT]; /* The field of each fixed column, or TABLE_NO_FIELD. */
    /* The attribute columns, in the order of the summary's keys. */
    const attribute_key *attribute_keys[ATTRIBUTE_COLUMNS_MAX];
    size_t attribute_places[ATTRIBUTE_COLUMNS_MAX];
    size_t attribute_count;
    table key_homes; /* It remembers what row_file_find_key has said. */
    buffer name;
} row_file;

/* The file starts closed, and charges all that it allocates to the account. */
void row_file_init(row_file *f, account *memory);
void row_file_free(row_file *f);

/* The file must be closed. It borrows the summary, of which it needs only the sources, the keys and the checksums. */
bool row_file_open(row_file *f, const segment *from, const summary *described, arena *memory, error *err);
void row_file_close(row_file *f);
static inline bool row_file_is_open(const row_file *f) { return segment_input_is_open(&f->table.input); }

/* Gives what the footer says of a chunk. For TABLE_NO_FIELD that is only that no row has a value. */
bool row_file_chunk(const row_file *f, size_t group, size_t place, parquet_chunk *out, error *err);

/* Gives the times of a row group's earliest and latest row. */
bool row_file_times(const row_file *f, size_t group, int64_t *min_ns, int64_t *max_ns, error *err);

/* Where a key's value may be, apart from the attribute columns. */
typedef struct {
    bool in_overflow, in_sources;
} key_homes;

key_homes row_file_find_key(row_file *f, const filter_term *key);
