/* range_filter.h: selects the rows of a block by a range of their times or durations. */
#pragma once

#include "model/block/column.h"

typedef struct {
    int64_t low, high; /* Both are included. */
} integer_range;

/* Writes the rows whose number is in the range, or unless `wanted` outside it, to `out`. That may be where `rows` is.
 */
row_selection range_filter(row_selection rows, const int64_t *numbers, integer_range range, bool wanted, uint16_t *out);
