/* critical_path.h: charges each moment of a request to one span: the one that the request was waiting for.
 *
 * Going back from a span's end, that is the child that ends last, then the child that ends last before that one starts,
 * and so on; the gaps are the span's own. Work done side by side therefore counts once, and the spans' own times add up
 * to the request. */
#pragma once

#include "query/traces/trace_spans.h"

typedef struct {
    struct span_node *nodes;
    size_t count;
    size_t walk;    /* The number of the latest walk. */
    buffer waiting; /* A stack of the spans that this walk has yet to account for. */
    arena memory;
} span_trees;

/* Links the spans to their parents. It sorts and borrows them. Free the trees even if this fails. */
bool span_trees_make(span_trees *t, const query *q, trace_span *spans, size_t count, error *err);
void span_trees_free(span_trees *t);

/* Takes a span of the request and its own time, which may be 0. Returns false if the memory is refused. */
typedef bool path_visitor(void *context, const trace_span *span, int64_t self_ns);

/* Visits the request's span and each span under it. `trace` is as in a trace_span. It sets `*is_found` to whether the
 * trees have the request at all. */
bool span_trees_walk(span_trees *t, const drawn_request *trace, const drawn_request *request, path_visitor *visit,
                     void *context, bool *is_found, error *err);
