/* row_group.h: a row group of spans or logs, as a block. A column is read, verified and decoded when it is first
 * loaded, so any use of the block may fail with ERR_CORRUPT. For this folder only. */
#pragma once

#include "model/filter/match.h"
#include "store/segment/read/row_file.h"

/* What block_record puts rows together from, beside the block's own members. */
typedef struct {
    block_fields fields;
    attribute_set attributes;
    bool has_overflow, has_rest; /* Whether `overflow` is loaded, and the four columns after it. */
    value_column overflow, flags, observed, severity_text, severity_from_text;

    /* The row that was given last, and what it points to. */
    record row;
    slice text, extra, label, severity_name;
    buffer items, pointers;
} row_group_records;

typedef struct {
    column_block block;
    row_file *file;
    size_t number, first_row;
    arena memory;                    /* The block's. */
    arena uncharged;                 /* It has no account. */
    arena *columns;                  /* Which of those two the file's columns are decoded into. */
    const int64_t *sent_duration_ns; /* These may be negative. They are loaded with BLOCK_DURATION. */
    attribute_set loaded_attributes;
    value_column attributes[ATTRIBUTE_COLUMNS_MAX];
    row_group_records records;
} row_group;

/* It charges the account for all but what is in `uncharged`, and must not move. */
void row_group_init(row_group *g, account *memory);
/* Frees all that has been loaded. Another row group may then be opened. */
void row_group_close(row_group *g);

/* Makes `g->block` a row group of an open file. The one before must be closed. It reads nothing. */
bool row_group_open(row_group *g, row_file *file, size_t number, error *err);

static inline row_group *row_group_of(const column_block *b) { return CONTAINER_OF(b, row_group, block); }

/* Loads the field at this place in the file, which may be TABLE_NO_FIELD. */
bool row_group_load_column(row_group *g, size_t place, value_column *out, error *err);

/* These three carry out the block_ops of those names (row_group_records.c). */
bool row_group_load_others(column_block *b, value_column *out, error *err);
bool row_group_open_records(column_block *b, block_fields fields, attribute_set attributes, error *err);
const record *row_group_record(column_block *b, size_t row);

/* Evaluates the matcher's filter on all rows at once, by what the footer says of them (row_group_bounds.c). */
verdict row_group_evaluate(row_group *g, matcher *m);
