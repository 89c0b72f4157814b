/* export.h: all rows of a signal, page by page, each page as the protobuf of an OTLP export request. Sending the pages
 * in their order gives the same rows again, and keeps the order of those that have the same time. */
#pragma once

#include "query/query.h"

/* Where a page ends. All zeros is the start of an export. */
typedef struct {
    row_position row; /* Spans and logs come oldest first. */
    /* Points come by their metric's name, then by time, then by series. */
    slice name;
    hash128 series;
    int64_t window_ns; /* How far ahead the next page's points probably reach; 0 if nothing is known. */
} export_position;

typedef struct {
    size_t limit;             /* The caller sets this and the position, and the query the rest. */
    export_position position; /* It is moved to the end of the page. Its name then lives as long as the query. */
    buffer request;           /* The caller frees it. */
    size_t count;
    bool more;
} export_page;

/* Makes the next page of spans or logs. */
bool query_export_records(query *q, signal_kind signal, export_page *page, error *err);

/* Makes the next page of the points of one metric, or of all if `name` is empty. A page may be short, or even empty,
 * and still not be the last. It goes past its limit only for the points of one series that have the same time. */
bool query_export_points(query *q, slice name, export_page *page, error *err);
