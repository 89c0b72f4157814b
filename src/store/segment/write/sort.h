/* sort.h: puts the rows of a draft in order of time. */
#pragma once

#include "store/segment/write/builder.h"

/* Stable. Times are not negative, and `spare` has room for as many rows. */
void sort_by_time(row_ref *rows, row_ref *spare, size_t count);
