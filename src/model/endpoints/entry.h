/* entry.h: entry spans, at which work enters a service as a request to an endpoint or as the run of a task.
 *
 * This is what one span says by itself. ingest/nesting applies the rules that need several spans, and docs/endpoints.md
 * states them all. */
#pragma once

#include "model/conventions.h"
#include "model/limits.h"

/* The endpoint of all requests that got a 404 and have no route. */
#define ENTRY_UNMATCHED "(unmatched)"

/* Whether the span is a request or the run of a task. */
bool entry_is_one(const record *span);

typedef struct {
    slice text; /* It borrows from the span or from `scratch`. */
    span_naming naming;
} entry_name;

/* Returns the name of the endpoint or task. This and entry_operation may replace what `scratch` held, and the caller
 * checks it for a failure. */
entry_name entry_name_of(const record *span, const convention_values *known, buffer *scratch);
/* The name of a GraphQL operation, such as "query Orders". It is empty if the span describes none. */
slice entry_operation(const convention_values *known, buffer *scratch);

static inline bool entry_has_operation(const convention_values *known) {
    return known->of[KEY_GRAPHQL_NAME] || known->of[KEY_GRAPHQL_TYPE];
}

/* Returns what an internal span can give the name of its request from, or NAMED_BY_DEFAULT. One with a route and a
 * method is a framework's: Python's middleware and Fastify make it internal when they find a server span around them.
 */
static inline span_naming entry_naming_inside(const convention_values *known) {
    if (entry_has_operation(known)) return NAMED_BY_OPERATION;
    bool has_method = known->of[KEY_HTTP_METHOD] || known->of[KEY_HTTP_METHOD_OLD];
    return has_method && conventions_string(known, KEY_HTTP_ROUTE).len ? NAMED_BY_ROUTE : NAMED_BY_DEFAULT;
}

/* A span that other spans change is written with one more attribute. This tells whether it has room for that. */
static inline bool entry_may_change(const record *span) { return span->attribute_count < LIMIT_ATTRIBUTES; }
/* Gives a span a copy of another name. False if `memory` refuses. */
bool entry_rename(record *span, slice name, arena *memory);

/* Returns the path that the request asked for, or nothing. */
slice entry_path(const record *span);
