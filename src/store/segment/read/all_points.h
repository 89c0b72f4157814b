/* all_points.h: reads every matching point of a segment, whatever its metric. */
#pragma once

#include "store/segment/columns.h"
#include "store/segment/read/reader.h"

typedef struct point_visitor point_visitor;
struct point_visitor {
    /* The columns that the visitor needs. The other fields of a point mean nothing, but it always has its series. */
    column_set columns;
    bool (*visit)(point_visitor *self, const point *p, error *err); /* The point lasts for the call. */
};

/* Visits the points that are in the scan's range and match its filter. The segment must have rows. */
bool segment_read_all_points(segment_reader *r, const segment *from, point_visitor *visitor, error *err);
