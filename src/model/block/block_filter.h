/* block_filter.h: finds the rows of a block that match a filter.
 *
 * It goes one term at a time, the cheapest first, over only the rows that are still undecided. A term is decided once
 * for each entry of its column (column_filter.h), and means the same here as it does on a single row. */
#pragma once

#include "model/block/block.h"
#include "model/filter/match.h"

/* Returns the fields that the filter's terms look at, as key_column_fields does. */
block_fields block_filter_fields(const filter *f);

/* Each of these narrows `*rows`, which then lives in the block's memory. */

/* Keeps the rows that the matcher's filter matches. It also fails if the matcher has. */
bool block_filter(column_block *b, matcher *m, row_selection *rows, error *err);
/* Keeps the rows whose time is from `from_ns` to before `to_ns`. */
bool block_filter_times(column_block *b, int64_t from_ns, int64_t to_ns, row_selection *rows, error *err);
/* Keeps the spans that have the role, or all rows for ROLE_NONE. */
bool block_filter_role(column_block *b, span_role role, row_selection *rows, error *err);
