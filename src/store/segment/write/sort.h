/* sort.h: puts the rows of a segment in order of time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Says where a row is among a list of batches. Rows are sorted as these, and stay where they are. */
typedef struct {
    int64_t time_ns;
    uint32_t batch, row;
} row_ref;

/* The sort is stable. Times must not be negative, and `spare` must hold as many rows. */
void sort_by_time(row_ref *rows, row_ref *spare, size_t count);
