/* records.h: lists of whole spans and logs. */
#pragma once

#include "query/query.h"

#define TRACE_SPANS_MAX 100000

/* What names a span, as a table's key. */
typedef struct {
    trace_id trace;
    span_id span;
} span_key;

typedef struct {
    record row;
    row_position position;
} listed_record;

typedef struct {
    listed_record *items;
    size_t count;
    bool more;
} record_list;

#define POSITION_FIRST ((row_position){0, 0})
#define POSITION_LAST ((row_position){INT64_MAX, 0})

void record_list_reverse(record_list *list);

/* The newest `limit` before a position, newest first. */
bool query_records(query *q, signal_kind signal, row_position before, size_t limit, record_list *out, error *err);

/* The oldest `limit` after a position, oldest first. */
bool query_oldest_records(query *q, signal_kind signal, row_position after, size_t limit, record_list *out, error *err);

/* The newest `limit` spans, newest first. They may be only outlines, as engine_scan_outlines describes. */
bool query_span_outlines(query *q, size_t limit, record_list *out, error *err);

/* From all time, oldest first, each span id once. It replaces the query's range and filter. */
bool query_trace(query *q, const trace_id *id, record_list *out, error *err);

/* From all time, newest first: up to `limit` on each side of a position, and the row that is at it. The list's `more`
 * is for the older side. */
bool query_context(query *q, signal_kind signal, row_position at, size_t limit, record_list *out, bool *more_newer,
                   error *err);

/* How far a reader has followed the rows, which it does by their arrival, since a row may come long after its time.
 * What arrived between two calls is read in order of time; if that takes several pages, it has an end. */
typedef struct {
    uint64_t first_seq, end_seq;
    row_position after;
} tail_cursor;

/* Both give rows oldest first, and set the place behind them. A tail starts with the newest rows from the query's start
 * on, and then has no range. */
bool query_tail_start(query *q, signal_kind signal, tail_cursor *place, size_t limit, record_list *out, error *err);
bool query_tail(query *q, signal_kind signal, tail_cursor *place, size_t limit, record_list *out, error *err);
