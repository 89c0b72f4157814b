/* parquet.h: writes a flat table as a Parquet file.
 *
 * Rows in memory share their repeated texts, so a text's address is enough to find it in a dictionary. A general writer
 * has to copy, hash and compare each one, which was a third of all that ingest cost. Reading is left to DuckDB. */
#pragma once

#include "base/fs.h"
#include "base/hash.h"

#define PARQUET_COLUMNS_MAX 96
#define PARQUET_CHUNK_ROWS 2048

typedef enum {
    PARQUET_BOOL,
    PARQUET_UINT8,
    PARQUET_INT32, /* Not negative. */
    PARQUET_UINT32,
    PARQUET_INT64,
    PARQUET_UINT64,
    PARQUET_DOUBLE,
    PARQUET_UUID,
    PARQUET_TEXT, /* Valid UTF-8. */
    PARQUET_BYTES,
} parquet_type;

typedef struct {
    const char *name;
    parquet_type type;
    bool nullable;
} parquet_field;

#define PARQUET_SHARED_BITS 10

/* A column's values in one row group. They are put in order of their rows, which count from the chunk's first. A row
 * that gets none is NULL. */
typedef struct {
    uint64_t *values; /* Numbers or their bits; for text, its code in the dictionary, or else its length. */
    size_t count;
    uint64_t *present; /* A bit for each row of the group. */
    size_t chunk_row;
    buffer bytes;
    size_t text_bytes;                     /* Of all rows, which is what giving up the dictionary would take. */
    struct parquet_dictionary *dictionary; /* NULL while text is stored as it comes. */
    struct parquet_shared {
        const char *at;
        uint32_t size, code;
    } * shared; /* Where the dictionary's texts were seen. */
} parquet_column;

/* For a column that is not nullable: the place for the numbers of so many rows. */
static inline uint64_t *parquet_extend(parquet_column *c, size_t rows) { return c->values + (c->count += rows) - rows; }

static inline void parquet_put(parquet_column *c, size_t row, uint64_t number) {
    row += c->chunk_row;
    c->present[row / 64] |= UINT64_C(1) << row % 64;
    c->values[c->count++] = number;
}

static inline void parquet_put_uuid(parquet_column *c, size_t row, const uint8_t bytes[static 16]) {
    c->text_bytes += 16;
    buffer_write(&c->bytes, bytes, 16);
    parquet_put(c, row, 0);
}

void parquet_put_text(parquet_column *c, size_t row, slice text);
void parquet_put_unseen_text(parquet_column *c, size_t row, slice text, struct parquet_shared *slot);

/* For text that stays where it is, unchanged, until the file is written. */
static inline void parquet_put_shared_text(parquet_column *c, size_t row, slice text) {
    c->text_bytes += text.len;
    if (!c->dictionary) {
        buffer_append(&c->bytes, text);
        parquet_put(c, row, text.len);
        return;
    }
    struct parquet_shared *slot = &c->shared[hash_pointer_slot(text.ptr, PARQUET_SHARED_BITS)];
    if (LIKELY(slot->at == text.ptr && slot->size == text.len && text.len)) {
        parquet_put(c, row, slot->code);
    } else {
        parquet_put_unseen_text(c, row, text, slot);
    }
}

typedef struct parquet_table parquet_table;
struct parquet_table {
    parquet_field fields[PARQUET_COLUMNS_MAX];
    size_t field_count, row_count;
    /* Puts at least one and at most `count` rows from row `first` on, and returns how many; 0 without memory. Keep
     * their text to a few MiB, or to one row. */
    size_t (*fill)(parquet_table *self, size_t first, size_t count, parquet_column *columns);
};

typedef struct {
    size_t group_rows, group_bytes; /* A row group ends at either. The writer holds about twice its bytes. */
    const char *key, *value;        /* For the file's metadata. */
} parquet_options;

/* A stretch of the file: a row group, or without rows its footer. */
typedef struct {
    size_t rows, size;
    uint64_t checksum;
} parquet_piece;

typedef struct {
    size_t size;
    uint64_t checksum; /* XXH3, as are those of the pieces. */
    size_t text_bytes; /* Of all rows, before compression, */
    size_t kept_bytes; /* and what dictionaries leave of that. */
    buffer pieces;     /* Of parquet_piece. Together they are the whole file. Free it either way. */
} parquet_result;

/* Writes and syncs the file. */
bool parquet_write(parquet_table *table, const parquet_options *options, fs *disk, const char *path,
                   parquet_result *out, error *err);
