/* block.h: some thousands of spans or logs, as columns. Scans give rows in this form, on every engine.
 *
 * A block is lazy: a field is decoded only when someone loads it, so a filter that turns down every row has cost only
 * its own columns. What has been loaded stays valid for as long as the block does. A block is for one thread.
 *
 * Whoever makes a block fills in a block_ops. record_block.h does so for rows that are records in memory, and
 * store/segment for a row group of Parquet. */
#pragma once

#include "model/aggregate.h"
#include "model/block/column.h"
#include "model/filter/filter.h"

/* A set of the fields of a row. */
typedef unsigned block_fields;
enum {
    BLOCK_TIME = 1 << 0,
    BLOCK_SEQ = 1 << 1,
    BLOCK_SOURCE = 1 << 2,
    BLOCK_TRACE = 1 << 3,
    BLOCK_SPAN = 1 << 4,
    BLOCK_TEXT = 1 << 5,
    BLOCK_EXTRA = 1 << 6,
    /* Only spans have these. */
    BLOCK_PARENT = 1 << 7,
    BLOCK_DURATION = 1 << 8,
    BLOCK_KIND = 1 << 9,
    BLOCK_STATUS_CODE = 1 << 10,
    BLOCK_FAILED = 1 << 11,
    BLOCK_MARKS = 1 << 12,
    BLOCK_ENTRY = 1 << 13,
    /* Only logs have these. */
    BLOCK_SEVERITY = 1 << 14,
    BLOCK_EVENT_NAME = 1 << 15,
    /* These are no columns, so they can be read only as records. */
    BLOCK_OTHER_ATTRIBUTES = 1 << 16, /* The attributes that have no column of their own. */
    BLOCK_REST = 1 << 17,             /* All that no other field holds, such as the flags. */

    BLOCK_ALL_FIELDS = (1 << 18) - 1,
};

/* Returns the fields that the rows of a signal have. */
block_fields block_fields_of_signal(signal_kind signal);

/* A set of a block's attribute columns has a bit for each. */
typedef uint64_t attribute_set;
#define BLOCK_ATTRIBUTE_COLUMNS_MAX 64
#define ATTRIBUTES_ALL UINT64_MAX

typedef struct column_block column_block;

typedef struct {
    /* Sets the members of one field, which the signal has and which is not loaded yet. */
    bool (*load)(column_block *b, block_fields field, error *err);
    /* These five carry out the functions of the same names below. Without attribute columns the first may be NULL. */
    bool (*load_attribute)(column_block *b, size_t index, value_column *out, error *err);
    bool (*may_have_other)(const column_block *b, const filter_term *key);
    bool (*may_have_in_source)(const column_block *b, const filter_term *key);
    bool (*open_records)(column_block *b, block_fields fields, attribute_set attributes, error *err);
    const record *(*record)(column_block *b, size_t row);
    /* This one may be NULL. It gives the attributes that have no column, as a string for each row that has any: an
     * encoded KeyValueList. A search for one key then need not make a record of every row. */
    bool (*load_others)(column_block *b, value_column *out, error *err);
    /* This one may be NULL, if the longest duration is not known without loading them all. */
    int64_t (*longest_ns)(const column_block *b);
} block_ops;

struct column_block {
    const block_ops *ops;
    signal_kind signal;
    size_t rows;            /* From 1 to BLOCK_ROWS_MAX. */
    int64_t min_ns, max_ns; /* No row's time is outside these, which are both included. */
    uint64_t end_seq;       /* Every row's sequence number is below this. It is 0 unless the block is a segment's. */
    arena *memory;          /* It lasts as long as the block. Anyone may allocate from it. */

    /* The keys of the attributes that have columns of their own. A key may have several columns, each for values of
     * another type, and may be among the other attributes as well. But a row has it in only one of those places. No
     * column holds an array or a map. */
    const attribute_key *const *attribute_keys;
    size_t attribute_count;

    /* Unless these are NULL, each row stands for a group of rows that a summary or a database has counted. It then has
     * only the fields and keys that the scan asked for, and any time in the step of its rows. */
    const aggregate *aggregates;
    const slice *sketches; /* Each is encoded, and may be empty unless the scan asked for sketches. */

    /* Each member below has an item for each row, and is valid once its field is in `loaded`. */
    block_fields loaded;
    const int64_t *time_ns;
    const uint64_t *seq;
    const trace_id *trace;
    const span_id *span, *parent;
    const int64_t *duration_ns; /* Each is as span_duration_ns gives it, and so never negative. */
    const uint8_t *kind, *status_code, *failed, *marks, *severity; /* Each is as a record has it. */
    value_column text, entry, event_name, extra;                   /* Their entries are strings. */
    /* Sources are coded as a column's values are. No row has CODE_ABSENT, and `source_count` counts that too. */
    const uint16_t *source_codes;
    const source *const *sources;
    size_t source_count;
};

/* Loads those of the fields that the signal has. All must be columns. */
bool block_load(column_block *b, block_fields fields, error *err);

/* Loads the attribute column with this place in `attribute_keys`. Loading it again costs nothing. */
static inline bool block_load_attribute(column_block *b, size_t index, value_column *out, error *err) {
    assert(index < b->attribute_count);
    return b->ops->load_attribute(b, index, out, err);
}

/* Whether some row may have the key's value among the attributes that have no column, by name or inside a map. For
 * a NULL key, whether some row may have any such attribute. */
static inline bool block_may_have_other(const column_block *b, const filter_term *key) {
    return b->ops->may_have_other(b, key);
}

/* Whether the source of some row may have a value for the key. It loads nothing. */
static inline bool block_may_have_in_source(const column_block *b, const filter_term *key) {
    return b->ops->may_have_in_source(b, key);
}

/* Returns a duration that no span of the block exceeds, without loading anything. */
static inline int64_t block_longest_ns(const column_block *b) {
    return b->ops->longest_ns ? b->ops->longest_ns(b) : INT64_MAX;
}

/* ---- Rows as records, for what looks at too much of a row to gain from columns ---- */

/* Says what the records of later calls of block_record need: these fields, and the attributes of these columns. They
 * may have more, and always have their source. */
static inline bool block_open_records(column_block *b, block_fields fields, attribute_set attributes, error *err) {
    return b->ops->open_records(b, fields, attributes, err);
}

/* Returns a row, or NULL if the block's memory is refused. The record and its attributes are valid until the next call,
 * and their texts for as long as the block. */
static inline const record *block_record(column_block *b, size_t row) { return b->ops->record(b, row); }

/* ---- Columns that are worked out from others. They are valid for the selected rows, and live in the block. ---- */

/* Gives a column of integers: the start of the step in which each row is. Times are loaded only if those differ. */
bool block_steps(column_block *b, int64_t step_ns, row_selection rows, value_column *out, error *err);

/* Gives the weight (sampling.h) of each row of a block that has no aggregates. It gives NULL if no selected row is a
 * sampled span, so that each weighs WEIGHT_OF_ONE. */
bool block_weights(column_block *b, row_selection rows, const uint64_t **out, error *err);
