/* rows.h: reads every matching row of a segment in the order of its file, so that a caller can stop and later go on. */
#pragma once

#include "store/segment/columns.h"
#include "store/segment/read/reader.h"

typedef struct row_visitor row_visitor;
struct row_visitor {
    /* The columns that the visitor needs. The other fields of a row mean nothing, but it always has its source or
     * series. */
    column_set columns;
    bool attributes; /* Whether the visitor needs a record's attributes. */
    /* `row` is a point or a record, by the segment's signal, and lasts for the call. `number` is its place in
     * the file. */
    bool (*visit)(row_visitor *self, const void *row, size_t number, error *err);
};

/* Visits the rows from number `first` on that are in the scan's range and match its filter. The segment must
 * have rows. */
bool segment_read_rows(segment_reader *r, const segment *from, size_t first, row_visitor *visitor, error *err);
