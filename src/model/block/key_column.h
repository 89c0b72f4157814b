/* key_column.h: the column of a key of the filter language, wherever a block keeps its values: in a field, in attribute
 * columns, among the other attributes or inside their maps, or in the rows' sources. */
#pragma once

#include "model/block/block.h"

/* Returns the fields that a term or a key looks at. If those include BLOCK_OTHER_ATTRIBUTES, it looks at attribute
 * columns too: at all of them for TERM_ANY and TERM_ISSUE, and otherwise at those that it names. */
block_fields key_column_fields(const filter_term *term);

/* Gives each selected row the value that match_find_value finds for it. Beyond that, an id is its hex digits, and a
 * duration is in milliseconds. The codes of other rows are in range, but mean nothing. The column borrows from the
 * block, and lives in `memory`. */
bool key_column(column_block *b, const filter_term *key, row_selection rows, arena *memory, value_column *out,
                error *err);
