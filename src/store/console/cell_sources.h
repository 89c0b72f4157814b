/* cell_sources.h: where a block has what the columns of the views `spans` and `logs` are made from. */
#pragma once

#include "store/console/view_request.h"

/* What all the workers of one scan share, and never change. */
typedef struct {
    const view_request *request;
    block_request needs;             /* What to ask of engine_scan_blocks. */
    filter_term keys[VIEW_KEYS_MAX]; /* Those of the rows' own attributes, by their numbers. */
    const filter_term *listed_keys[VIEW_KEYS_MAX];
} block_layout;

/* The layout borrows the request, and must not move. */
void block_layout_init(block_layout *layout, const view_request *request);

typedef enum {
    FROM_NUMBERS, /* An array of the block. */
    FROM_IDS,
    FROM_VALUES,  /* The entries of a column. */
    FROM_MEMBERS, /* The columns of some keys. */
    FROM_SOURCES,
    FROM_RECORDS,
} cell_origin;

/* Where one column's cells come from. */
typedef struct {
    cell_kind kind; /* It is CELL_KINDS for VIEW_ROW_ID. */
    cell_origin origin;
    block_fields fields;
    /* Rows with the same code have the same cell. The codes are NULL if that is not known of any two rows. */
    value_column values;
    key_set keys;
    value_column *members; /* By the keys' numbers. */
} cell_source;

/* Loads what the selected rows need, of which there is at least one. It gives a source for each column that is wanted,
 * and those live in the block. */
bool cell_sources_open(const block_layout *layout, column_block *b, row_selection rows, cell_source **out, error *err);
