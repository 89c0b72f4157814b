/* enclosing.h: the spans within which an exception was reported, up to that of its request. */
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
    span_id within; /* A log's span, a server span itself, or another span's parent. It may be zeros. */
    slice service;
    size_t number; /* For the caller. */
} enclosed_row;

/* Nothing encloses a row without a trace id, or an endpoint's or a task's own span unless that has taken something from
 * other server spans of its request. */
static inline bool enclosing_span_may_exist(const record *row, signal_kind signal) {
    return trace_id_is_set(&row->trace) &&
           (signal == SIGNAL_LOGS || !row->entry || (row->kind == KIND_SERVER && row->marks & MARK_IN_CONTEXT));
}

/* Borrows the name of the row's service. */
static inline enclosed_row enclosed_row_of(const record *row, signal_kind signal, size_t number) {
    return (enclosed_row){.time_ns = row->time_ns,
                          .trace = row->trace,
                          .within = signal == SIGNAL_SPANS && row->kind != KIND_SERVER ? row->parent : row->span,
                          .service = row->source->service,
                          .number = number};
}

/* `spans` are of the row's service, and are borrowed for the call. They go from the innermost to that of an endpoint or
 * task, unless none is stored. If a span between is missing, that is the latest such span that ran at the row's time.
 * After it come the request's other server spans. */
typedef bool enclosing_visitor(void *context, const enclosed_row *row, const record *const *spans, size_t count,
                               error *err);

/* Visits each row once, in no particular order. It overwrites `rows`. Unless `reading` is NULL, the spans may lack
 * the fields and attributes that its terms do not look at. */
bool query_enclosing_spans(query *q, enclosed_row *rows, size_t count, const filter *reading, enclosing_visitor *visit,
                           void *context, error *err);
