/* block_loader.h: gets from the blocks of a scan all that the grouper needs of them: the columns of a question, its
 * steps, and the rows' weights. */
#pragma once

#include "base/table.h"
#include "query/scan/accumulators.h"
#include "query/scan/block_groups.h"
#include "query/scan/extraction.h"

/* Returns what a scan must give for these accumulators and their question's keys. The request borrows `keys`. */
block_request block_loader_request(const accumulators *state, const filter_term *keys[static QUESTION_COLUMNS_MAX]);

/* It is for one thread. The caller may read the last two members. */
typedef struct {
    const accumulators *state;
    bool by_step;
    uint64_t used_columns; /* It has a bit for each of the question's columns that is read. */
    extraction *extraction;
    buffer text;

    table services; /* Its keys are the ids that the columns of services have had. */
    bool has_sampled_spans;
} block_loader;

void block_loader_init(block_loader *l, const accumulators *state, bool by_step);
void block_loader_free(block_loader *l);

/* It lives in the block's memory, and points into itself. */
typedef struct {
    column_block *block;
    value_column columns[QUESTION_COLUMNS_MAX], steps;
    const uint64_t *weights; /* As in grouped_rows. */
    block_grouping by;
    bool has_arrays; /* As block_grouping_has_arrays says. */
} loaded_block;

bool block_loader_load(block_loader *l, column_block *b, row_selection rows, loaded_block *out, error *err);
