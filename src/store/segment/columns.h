/* columns.h: the columns of a segment's rows. A column that would hold only its default is left out of the file. */
#pragma once

#include "codec/parquet/parquet.h"
#include "model/record.h"
#include "store/summary/decimal.h"

/* Summaries store sets of these, so the numbers are fixed. */
typedef enum {
    COLUMN_TIME,
    /* Spans and logs. */
    COLUMN_SEQ,
    COLUMN_SOURCE,
    COLUMN_TRACE,
    COLUMN_SPAN,
    COLUMN_FLAGS, /* Points too. */
    COLUMN_EXTRA,
    COLUMN_OVERFLOW,
    /* Spans. */
    COLUMN_NAME,
    COLUMN_PARENT,
    COLUMN_DURATION,
    COLUMN_KIND,
    COLUMN_STATUS_CODE,
    COLUMN_FAILED,
    COLUMN_ENTRY,
    /* Logs. */
    COLUMN_BODY,
    COLUMN_OBSERVED,
    COLUMN_SEVERITY,
    COLUMN_SEVERITY_FROM_TEXT,
    COLUMN_SEVERITY_TEXT,
    COLUMN_EVENT_NAME,
    /* Points. */
    COLUMN_SERIES,
    COLUMN_START,
    COLUMN_SCALED,
    COLUMN_DECIMALS,
    COLUMN_DOUBLE,
    COLUMN_OBSERVATIONS,
    COLUMN_BUCKETS,
    COLUMN_EXEMPLARS,
    /* Spans again. */
    COLUMN_MARKS,
    COLUMN_COUNT,
} column_id;

typedef uint64_t column_set;
#define COLUMN(name) ((column_set)1 << COLUMN_##name)
#define COLUMNS_ALL (((column_set)1 << COLUMN_COUNT) - 1)

extern const parquet_field column_definitions[COLUMN_COUNT];

/* Takes the lowest column out of a set that is not empty. Files and statements list columns in this order. */
static inline column_id columns_take(column_set *set) {
    column_id lowest = (column_id)__builtin_ctzll(*set);
    *set &= *set - 1;
    return lowest;
}

void columns_define(parquet_table *table, column_set set);

/* ---- Attributes ---- */

#define ATTRIBUTE_COLUMNS_MAX 64
#define ATTRIBUTE_COLUMN_KEY_MAX 128

/* Where a key's values are: bit t for a column of the scalar type t, and this one for the overflow column. */
#define STORED_IN_OVERFLOW 1u
static inline bool type_has_column(value_type type) { return type >= VALUE_STRING && type <= VALUE_DOUBLE; }
parquet_type attribute_column_type(value_type type);

/* Such as "str.http.route". DuckDB's names ignore case and keys do not, and a key is a sender's text, so every byte
 * but a small letter, a digit, "." "_" and "-" is written as %XX. */
void attribute_column_name(buffer *out, slice key, value_type type);
/* Appends the key. False if that is no such name. */
bool attribute_column_parse(slice name, buffer *key, value_type *type);

/* ---- Ids and numbers ---- */

static inline uint64_t big_endian_load(const uint8_t bytes[static 8]) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return __builtin_bswap64(word);
}

static inline void big_endian_store(uint8_t bytes[static 8], uint64_t word) {
    word = __builtin_bswap64(word);
    memcpy(bytes, &word, sizeof word);
}

/* DuckDB holds a UUID as a signed number, with the top bit flipped so that it sorts like its bytes. */
#define UUID_SIGN (UINT64_C(1) << 63)
