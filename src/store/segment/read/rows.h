/* rows.h: every matching row of a segment, in the order of its file, so that a reading can stop and later go on. */
#pragma once

#include "store/segment/read/reader.h"

typedef struct row_visitor row_visitor;
struct row_visitor {
    column_set columns; /* The fields of other columns mean nothing. A row always has its source or its series. */
    bool attributes;    /* Whether a record needs them. */
    /* `row` is a point or a record, by the segment's signal. */
    bool (*visit)(row_visitor *self, const void *row, size_t number, error *err);
};

/* From row `first` on. */
bool segment_read_rows(segment_reader *r, const segment *from, size_t first, row_visitor *visitor, error *err);
