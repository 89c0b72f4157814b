/* extraction.h: makes columns of what the groups of a regular expression match in a column of texts. It matches once
 * for each entry of that column, and not at all where the entry lacks the words that the pattern needs. */
#pragma once

#include "model/block/column.h"
#include "query/query.h"

/* It is for one thread. */
typedef struct extraction extraction;

bool extraction_create(const query *q, slice pattern, extraction **out, error *err);
/* It also takes NULL. */
void extraction_destroy(extraction *x);

/* One group that is wanted, by its number, and where its column is to go. */
typedef struct {
    size_t capture;
    value_column *out;
} extracted_column;

/* Makes the columns, for the selected rows of a block that has `block_rows`. A row lacks a value if its text does not
 * match, or if the group takes no part in the match. They borrow the texts, and live in `memory`. */
bool extraction_apply(extraction *x, const value_column *texts, row_selection rows, size_t block_rows,
                      const extracted_column *wanted, size_t count, arena *memory, error *err);
