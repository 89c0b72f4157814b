/* block_aggregates.h: aggregates the rows of a block as a summary would, for the operations of scan.h that have an
 * aggregate_sink. Making them is apart from giving them, since only that needs the sink's lock. */
#pragma once

#include "model/block/code_groups.h"
#include "store/scan_spec.h"

/* It lives in the block's memory. */
typedef struct {
    column_block *block;
    code_groups groups;
    aggregate *totals; /* This and `first_ns` have an item for each group. */
    int64_t *first_ns;
    bool wants_sketch; /* If so, the spans of each group are in one bucket of the sketch. */
} block_aggregates;

bool block_aggregates_make(block_aggregates *out, column_block *b, row_selection rows, const scan *s,
                           const block_request *request, error *err);
bool block_aggregates_give(const block_aggregates *made, aggregate_sink *sink, error *err);
