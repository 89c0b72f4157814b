/* call_tally.h: spans as the map sees them, and one thread's sums of the calls that they show.
 *
 * A span shows a call to its peer by itself, and a call from another service together with its parent. */
#pragma once

#include "query/traces/map_graph.h"
#include "query/traces/span_classes.h"

/* What call_spans_read needs a scan to ask for, beside the keys of FOR_PEER. */
#define CALL_SPAN_FIELDS                                                                                               \
    (BLOCK_TRACE | BLOCK_SPAN | BLOCK_PARENT | BLOCK_DURATION | BLOCK_KIND | BLOCK_FAILED | BLOCK_MARKS |              \
     BLOCK_ENTRY | BLOCK_EXTRA)

enum {
    CALL_FAILED = 1,
    CALL_IS_SERVER = 2,
    CALL_COUNTS_REQUEST = 4, /* It is a server span that counts as a request to its endpoint. */
    CALL_SEEKS_PARENT = 8,   /* It is selected, and has a parent that may have called it and has not been found. */
    CALL_IS_WITHDRAWN = 16,  /* Its call to a database has been taken back. */
};

typedef struct {
    uint64_t hash, parent; /* The span_hash of itself and of its parent. */
    int64_t duration_ns;
    uint64_t weight; /* It is 0 for a span that is not selected, and so can only be a parent. */
    span_class class;
    uint8_t flags;
} call_span;

static inline call_sum call_span_sum(const call_span *span) {
    return (call_sum){.calls = span->weight,
                      .errors = span->flags & CALL_FAILED ? span->weight : 0,
                      .total_ns = (unsigned __int128)(uint64_t)span->duration_ns * span->weight};
}

/* Whether the span is a server span whose request some other span counts. */
static inline bool call_span_is_nested(const call_span *span) {
    return (span->flags & (CALL_IS_SERVER | CALL_COUNTS_REQUEST)) == CALL_IS_SERVER;
}

/* Gives a call_span for each of `rows`, in that order and in the block's memory. `selected` are among them. It sets
 * `*weighted` if one of those is a sampled span. */
bool call_spans_read(span_classes *classes, column_block *b, row_selection rows, row_selection selected,
                     call_span **out, bool *weighted, error *err);

/* A lack of memory is remembered, and call_tally_ok reports it. */
typedef struct {
    buffer by_class;
    table by_pair;
    struct pair_calls **recent_pairs; /* A cache of that table, which lives in its memory. */
    bool failed;
} call_tally;

void call_tally_init(call_tally *t, account *memory);
void call_tally_free(call_tally *t);
bool call_tally_ok(const call_tally *t, error *err);

/* Counts each span's call to its peer. */
void call_tally_add_spans(call_tally *t, const call_span *spans, size_t count);

/* Takes back calls of a class that this or another tally has counted. */
void call_tally_withdraw(call_tally *t, span_class class, call_sum sum);

/* Whether there is anything for call_tally_add_child to count. */
static inline bool call_span_crosses(const call_span *child, span_class parent) {
    bool answers = (child->flags & CALL_IS_SERVER) && (parent.traits & CLASS_CALLS_EXTERNAL);
    return (child->class.service != parent.service) | answers;
}

/* Counts what a selected span shows together with its parent. */
void call_tally_add_child(call_tally *t, const call_span *child, span_class parent);

/* Adds up the tallies, and adds all their services and calls to the graph. Returns false if the memory is refused. */
bool call_tallies_give(const call_tally *const *tallies, size_t count, const span_classes *classes, map_graph *graph);
