/* enclosing.h: finds the spans within which an exception was reported, up to that of its request. */
#pragma once

#include "query/query.h"

/* A span encloses a row only if it starts at most this long before that, or this long after it by a wrong clock. */
#define ENCLOSING_BEFORE_NS HOUR_NS
#define ENCLOSING_AFTER_NS MINUTE_NS
#define ENCLOSING_DEPTH_MAX 256

/* A span or a log that has a trace id. */
typedef struct {
    int64_t time_ns;
    trace_id trace;
    span_id within; /* The search starts here: at a log's span, a server span itself, or another span's parent. */
    slice service;
    size_t number; /* The caller may use this to tell its rows apart. */
} enclosed_row;

/* Nothing encloses a row without a trace id. Nor does anything enclose the span of an endpoint or a task, unless that
 * is one of several nested server spans of a request. */
static inline bool enclosing_span_may_exist(const record *row, signal_kind signal) {
    return trace_id_is_set(&row->trace) &&
           (signal == SIGNAL_LOGS || !row->entry || (row->kind == KIND_SERVER && row->marks & MARK_IN_CONTEXT));
}

/* The result borrows the name of the row's service. */
static inline enclosed_row enclosed_row_of(const record *row, signal_kind signal, size_t number) {
    return (enclosed_row){.time_ns = row->time_ns,
                          .trace = row->trace,
                          .within = signal == SIGNAL_SPANS && row->kind != KIND_SERVER ? row->parent : row->span,
                          .service = row->source->service,
                          .number = number};
}

/* Takes the spans that enclose a row. They are of the row's service, and are borrowed for the call. The innermost comes
 * first, and they go up to the span of an endpoint or a task, if one is stored. If a span on the way is missing, that
 * is the latest endpoint or task that ran at the row's time. The request's other server spans come last. */
typedef bool enclosing_visitor(void *context, const enclosed_row *row, const record *const *spans, size_t count,
                               error *err);

/* Visits each row once, in no particular order. It overwrites `rows`. Unless `needed` is NULL, the spans may lack the
 * fields and attributes that its terms do not look at. */
bool query_enclosing_spans(query *q, enclosed_row *rows, size_t count, const filter *needed, enclosing_visitor *visit,
                           void *context, error *err);
