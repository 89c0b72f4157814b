/* records.h: lists of whole spans and logs: pages, traces, the rows around one row, and the live tail. */
#pragma once

#include "query/query.h"

#define TRACE_SPANS_MAX 100000

/* The ids that name a span, in the form of a table's key. */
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
    bool more; /* More rows match than the limit let in. */
} record_list;

/* These positions are before and after every row. */
#define POSITION_FIRST ((row_position){0, 0})
#define POSITION_LAST ((row_position){INT64_MAX, 0})

void record_list_reverse(record_list *list);

/* Lists the `limit` rows just before a position, newest first. */
bool query_records(query *q, signal_kind signal, row_position before, size_t limit, record_list *out, error *err);

/* Lists the `limit` rows just after a position, oldest first. */
bool query_oldest_records(query *q, signal_kind signal, row_position after, size_t limit, record_list *out, error *err);

/* Lists the newest `limit` spans, newest first. They may be only outlines, as engine_scan_outlines describes. */
bool query_span_outlines(query *q, size_t limit, record_list *out, error *err);

/* Lists a trace's spans from all time, oldest first and each span id once. It replaces the query's range and filter. */
bool query_trace(query *q, const trace_id *id, record_list *out, error *err);

/* Lists the row at a position and up to `limit` on each side of it, newest first. The list's `more` is for the older
 * side. It searches all time, and replaces the query's range. */
bool query_context(query *q, signal_kind signal, row_position at, size_t limit, record_list *out, bool *more_newer,
                   error *err);

/* How far a client has followed the rows. It follows them by their arrival, since a row may come long after its time.
 * The rows that arrived between two calls are read in order of time, which may take several pages. */
typedef struct {
    uint64_t first_seq; /* Every row that arrived before this has been read. */
    uint64_t end_seq;   /* While such pages are being read, this is where their arrivals end. Otherwise it is 0. */
    row_position after; /* The last row of the page before. */
} tail_cursor;

/* Starts a tail with the newest `limit` rows from the query's start on. It lists them oldest first, and sets the cursor
 * behind them. It replaces the end of the query's range. */
bool query_tail_start(query *q, signal_kind signal, tail_cursor *cursor, size_t limit, record_list *out, error *err);

/* Lists the next rows that have arrived, whatever their time and oldest first, and moves the cursor behind them. It
 * replaces the query's range. */
bool query_tail(query *q, signal_kind signal, tail_cursor *cursor, size_t limit, record_list *out, error *err);
