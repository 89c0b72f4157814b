/* columns.h: the columns of a segment's rows. docs/formats/segment.md says what each one holds.
 *
 * A column that would hold only NULL or 0 is left out of the file. Beside the fixed columns, the attribute keys that
 * are used most get a column for each type of their values. The other attributes share the overflow column. */
#pragma once

#include "codec/parquet/parquet.h"
#include "model/record.h"
#include "store/summary/decimal.h"

/* Summaries store sets of these, so the numbers are fixed. */
typedef enum {
    COLUMN_TIME = 0,
    /* Spans and logs. Points have COLUMN_FLAGS too. */
    COLUMN_SEQ = 1,
    COLUMN_SOURCE = 2,
    COLUMN_TRACE = 3,
    COLUMN_SPAN = 4,
    COLUMN_FLAGS = 5,
    COLUMN_EXTRA = 6,
    COLUMN_OVERFLOW = 7,
    /* Spans. */
    COLUMN_NAME = 8,
    COLUMN_PARENT = 9,
    COLUMN_DURATION = 10,
    COLUMN_KIND = 11,
    COLUMN_STATUS_CODE = 12,
    COLUMN_FAILED = 13,
    COLUMN_ENTRY = 14,
    COLUMN_MARKS = 29,
    /* Logs. */
    COLUMN_BODY = 15,
    COLUMN_OBSERVED = 16,
    COLUMN_SEVERITY = 17,
    COLUMN_SEVERITY_FROM_TEXT = 18,
    COLUMN_SEVERITY_TEXT = 19,
    COLUMN_EVENT_NAME = 20,
    /* Points. */
    COLUMN_SERIES = 21,
    COLUMN_START = 22,
    COLUMN_SCALED = 23,
    COLUMN_DECIMALS = 24,
    COLUMN_DOUBLE = 25,
    COLUMN_OBSERVATIONS = 26,
    COLUMN_BUCKETS = 27,
    COLUMN_EXEMPLARS = 28,

    COLUMN_COUNT = 30,
} column_id;

/* A set has a bit for each column_id. */
typedef uint64_t column_set;
#define COLUMN(name) ((column_set)1 << COLUMN_##name)
#define COLUMNS_ALL (((column_set)1 << COLUMN_COUNT) - 1)

extern const parquet_field column_definitions[COLUMN_COUNT];

/* Takes the lowest column out of a set that is not empty. Files list columns in this order. */
static inline column_id columns_take(column_set *set) {
    column_id lowest = (column_id)__builtin_ctzll(*set);
    *set &= *set - 1;
    return lowest;
}

/* Appends the definitions of these columns to the table's fields. */
void columns_define(parquet_table *table, column_set set);

/* ---- Attributes ---- */

#define ATTRIBUTE_COLUMNS_MAX 64
#define ATTRIBUTE_COLUMN_KEY_MAX 128

/* The types of value that can have a column, in the order in which a key's columns are considered. */
#define ATTRIBUTE_COLUMN_TYPES 4
extern const value_type attribute_column_types[ATTRIBUTE_COLUMN_TYPES];

/* A summary says where a key's values are with a set of bits: 1 << t for the column of the value_type t, and
 * STORED_IN_OVERFLOW for the overflow column. */
#define STORED_IN_OVERFLOW 1u
#define STORED_IN_COLUMNS (1u << VALUE_STRING | 1u << VALUE_BOOL | 1u << VALUE_INT | 1u << VALUE_DOUBLE)
#define STORED_ANYWHERE (STORED_IN_OVERFLOW | STORED_IN_COLUMNS)
_Static_assert(VALUE_STRING == 1 && VALUE_BOOL == 2 && VALUE_INT == 3 && VALUE_DOUBLE == 4, "summaries store these");

static inline bool attribute_type_has_column(value_type type) { return STORED_IN_COLUMNS >> type & 1; }
parquet_type attribute_column_type(value_type type);

/* Appends a column's name, such as "str.http.route". DuckDB's names ignore case and keys do not, and a key is a
 * sender's text, so every byte but a small letter, a digit, "." "_" and "-" is written as %XX. */
void attribute_column_name(buffer *out, slice key, value_type type);
/* Undoes attribute_column_name, appending to `key`. Returns false if `name` is not that of an attribute's column. */
bool attribute_column_parse(slice name, buffer *key, value_type *type);

/* ---- Ids, which are stored as numbers whose hex digits are those of the id ---- */

static inline uint64_t big_endian_load(const uint8_t bytes[static 8]) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return __builtin_bswap64(word);
}

static inline void big_endian_store(uint8_t bytes[static 8], uint64_t word) {
    word = __builtin_bswap64(word);
    memcpy(bytes, &word, sizeof word);
}
