/* column.h: the values that the rows of a block have for one key, and a selection of those rows.
 *
 * A column is a list of *entries*, and a *code* for each row that says which entry is its value. That one form serves a
 * dictionary, whose few entries many rows share, as well as flat values, where each row has an entry of its own. So
 * code that decides once for each entry, and then goes by the codes, is right and quick for both. Two entries may be
 * equal. */
#pragma once

#include "base/arena.h"
#include "model/value.h"

/* A block has at most this many rows, so that a row's number and a code each fit in 16 bits. */
#define BLOCK_ROWS_MAX ((size_t)32768)

/* ---- Selections ---- */

/* Some rows of a block, by their numbers in rising order. */
typedef struct {
    const uint16_t *rows;
    size_t count;
} row_selection;

/* Selects all rows of a block that has so many. */
row_selection selection_of_all(size_t count);

/* Writes the rows of `all` that are not in `some`, which are among them, to `out`. That may be where `all` is. */
row_selection selection_subtract(row_selection all, row_selection some, uint16_t *out);

/* Writes the rows for whose code `passes` is 1 to `out`, which may be where `rows` is. For the others it is 0. */
row_selection selection_by_code(row_selection rows, const uint16_t *codes, const uint8_t *passes, uint16_t *out);

/* ---- Columns ---- */

/* A row with this code lacks the key. The entry of that number is there, but means nothing. */
#define CODE_ABSENT 0

/* So many bytes may be read past the end of a column's texts, so that a search needs no loop for its last few. */
#define COLUMN_PADDING 64

/* How a column's entries lie in memory. */
typedef enum { ENTRIES_VALUES, ENTRIES_INTEGERS, ENTRIES_DOUBLES, ENTRIES_TEXTS } entry_layout;

typedef struct {
    const uint16_t *codes; /* There is one for each row of the block, and each is below `entry_count`. */
    size_t entry_count;    /* It counts CODE_ABSENT, and is at most BLOCK_ROWS_MAX + 1. */
    entry_layout layout;
    union {
        const value *values;
        const int64_t *integers;
        const double *doubles;
        struct {
            const char *bytes;    /* The texts, one after another. */
            const uint32_t *ends; /* Where in `bytes` each entry ends. That of CODE_ABSENT ends at 0. */
        };
    };
} value_column;

/* Returns a column of a key that no row has. */
value_column column_of_nothing(void);
static inline bool column_is_empty(const value_column *c) { return c->entry_count == 1; }

/* These return the codes of a block whose rows all have entry 1, and of one in which row i has entry i + 1. */
const uint16_t *column_constant_codes(void);
const uint16_t *column_flat_codes(void);

/* The column's layout must be ENTRIES_TEXTS, and the code must not be CODE_ABSENT. */
static inline slice column_text(const value_column *c, size_t code) {
    return (slice){c->bytes + c->ends[code - 1], c->ends[code] - c->ends[code - 1]};
}

/* Returns the entry of a code that is not CODE_ABSENT. */
static inline value column_entry(const value_column *c, size_t code) {
    switch (c->layout) {
    case ENTRIES_VALUES: return c->values[code];
    case ENTRIES_INTEGERS: return value_of_int(c->integers[code]);
    case ENTRIES_DOUBLES: return value_of_double(c->doubles[code]);
    case ENTRIES_TEXTS: return value_of_string(column_text(c, code));
    }
    __builtin_unreachable(); /* This may run for every row, so it does not check. */
}

/* ---- Building a column ---- */

#define COLUMN_RECENT_BITS 11

/* It gives one entry to values that are the same number, or that point to the same bytes, as the rows of a batch do
 * with what they repeat. It never compares texts. */
typedef struct {
    uint16_t *codes; /* Each row starts as CODE_ABSENT. The caller sets the others. */
    value *values;
    size_t entry_count;
    uint16_t recent[1 << COLUMN_RECENT_BITS]; /* A cache of codes, by the bits of their values. */
} column_builder;

/* Prepares for a block of `rows` rows, and for `values_max` calls of column_builder_code, which are no more than those.
 * The column will live in `memory`. */
bool column_builder_init(column_builder *b, size_t rows, size_t values_max, arena *memory, error *err);

/* Returns a code for the value, which the column borrows. */
static inline uint16_t column_builder_code(column_builder *b, value v) {
    uint16_t *recent = &b->recent[(uint64_t)v.integer * UINT64_C(0x9E3779B97F4A7C15) >> (64 - COLUMN_RECENT_BITS)];
    const value *known = &b->values[*recent];
    if (*recent != CODE_ABSENT && known->integer == v.integer && known->size == v.size && known->type == v.type)
        return *recent;
    b->values[b->entry_count] = v;
    *recent = (uint16_t)b->entry_count++;
    return *recent;
}

static inline value_column column_builder_finish(const column_builder *b) {
    return (value_column){
        .codes = b->codes, .entry_count = b->entry_count, .layout = ENTRIES_VALUES, .values = b->values};
}
