/* parquet.h: writes a flat table as a Parquet file. footer.h is where reading one starts.
 *
 * Rows in memory share their repeated texts, so a text's address is enough to find it in a dictionary. A general writer
 * has to copy, hash and compare each one, which would be a third of all that ingest costs.
 *
 * The caller describes a parquet_table and calls parquet_write. That calls the table's `fill` for a few rows at a time,
 * which gives their values to the columns with the parquet_put functions. */
#pragma once

#include "base/fs.h"
#include "base/hash.h"
#include "codec/parquet/format.h"

/* The most rows that one call of `fill` is asked for. */
#define PARQUET_FILL_ROWS 2048

#define PARQUET_SHARED_BITS 10

/* A column's values in the current row group. The struct is open only so that putting a value can be inline.
 *
 * Values must be put in order of their rows, which count from the first of the current call of `fill`. A row that gets
 * no value is NULL. */
typedef struct {
    uint64_t *values; /* Numbers or their bits. For a text, its code in the dictionary, or without one its length. */
    size_t count;
    uint64_t *present; /* A bit for each row of the row group that has a value. */
    size_t first_row;  /* The place in the row group of the row at which this call of `fill` starts. */
    buffer bytes;      /* The UUIDs or the texts, or the entries of the dictionary. */
    size_t text_bytes; /* The size of all rows' text, which is what it would take without the dictionary. */
    struct parquet_dictionary *dictionary; /* NULL while text is stored as it comes. */
    struct parquet_shared {
        const char *at;
        uint32_t size, code;
    } * shared; /* A cache of the dictionary's codes, by the addresses of their texts. */
} parquet_column;

/* Adds so many rows to a column of numbers that is not nullable, and returns where the caller must put their values. */
static inline uint64_t *parquet_extend(parquet_column *c, size_t rows) {
    uint64_t *added = c->values + c->count;
    c->count += rows;
    return added;
}

/* Puts a boolean, an integer, or the bits of a double. */
static inline void parquet_put(parquet_column *c, size_t row, uint64_t number) {
    row += c->first_row;
    c->present[row / 64] |= UINT64_C(1) << row % 64;
    c->values[c->count++] = number;
}

static inline void parquet_put_uuid(parquet_column *c, size_t row, const uint8_t bytes[static 16]) {
    c->text_bytes += 16;
    buffer_write(&c->bytes, bytes, 16);
    parquet_put(c, row, 0);
}

/* Puts text or bytes, which need last only for the call. */
void parquet_put_text(parquet_column *c, size_t row, slice text);
/* The slow path of parquet_put_shared_text. */
void parquet_put_unseen_text(parquet_column *c, size_t row, slice text, struct parquet_shared *slot);

/* A faster parquet_put_text, for text that stays where it is, unchanged, until the file is written. */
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
    /* Puts at least one and at most `count` rows, from row `first` on, into `columns`, which has one for each field. It
     * returns how many, or 0 without memory. Keep their text to a few MiB, or to one row. */
    size_t (*fill)(parquet_table *self, size_t first, size_t count, parquet_column *columns);
};

typedef struct {
    size_t row_group_rows, row_group_bytes; /* A row group ends at either. The writer holds about twice its bytes. */
    const char *key, *value;                /* A pair for the file's metadata. */
} parquet_options;

/* A range of the file: a row group, or the footer, which has no rows. */
typedef struct {
    size_t rows, size;
    uint64_t checksum;
} parquet_piece;

typedef struct {
    size_t size;
    uint64_t checksum; /* The XXH3 of the file. The checksums of the pieces are XXH3 too. */
    size_t text_bytes; /* The size of all rows' text, before compression. */
    size_t kept_bytes; /* What dictionaries leave of that. */
    buffer pieces;     /* Each parquet_piece, in order. Together they are the whole file. */
} parquet_result;

/* Creates, writes and syncs the file. Whether or not it succeeds, the caller must free out->pieces. A failure may leave
 * a part of the file behind. */
bool parquet_write(parquet_table *table, const parquet_options *options, fs *disk, const char *path,
                   parquet_result *out, error *err);
