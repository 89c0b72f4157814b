/* block_packer.h: makes the columns of the views `spans` and `logs` from blocks. */
#pragma once

#include "store/console/cell_sources.h"
#include "store/console/rows.h"

/* One thread's memory for packing. */
typedef struct {
    const block_layout *layout;
    rows_writer rows;
    size_t rows_per_message; /* It follows the size of the latest rows. */
    cell_scratch scratch;
    buffer sent_codes;
    column_block *block;
    cell_source *sources; /* One for each of the writer's columns. They live in the block. */
} block_packer;

void block_packer_init(block_packer *p, const block_layout *layout, account *memory);
void block_packer_free(block_packer *p);

/* Loads what the selected rows of a block need, of which there is at least one. */
bool block_packer_open(block_packer *p, column_block *b, row_selection rows, error *err);
/* Makes `p->rows` a message of the first of the rows that are left of that selection, and takes them off `*left`. */
bool block_packer_next(block_packer *p, row_selection *left, error *err);
