/* nesting.h: makes one request of the server spans that a process has for it, such as one from Node's HTTP server and
 * one from Next.js inside that. One of them keeps its `entry`, and takes the best name and any failure from the others
 * and from internal spans inside them. docs/endpoints.md states the rules.
 *
 * It remembers the latest NESTING_SPANS_MAX such spans, in about 4.5 MB. Any thread may use it. */
#pragma once

#include "model/batch.h"

#define NESTING_SPANS_MAX (UINT32_C(1) << 15)

typedef struct nesting nesting;

/* Returns NULL without memory. */
nesting *nesting_create(void);
/* Accepts NULL. */
void nesting_destroy(nesting *n);

/* Call this on a batch of spans that has just been decoded, and is not shared yet. It gives MARK_IN_CONTEXT to the
 * spans that it changes, and then sets `*changed`. Spans that have that mark already are left alone. */
bool nesting_apply(nesting *n, batch *spans, bool *changed, error *err);

/* The spans that it remembers, in the language of filters. */
#define NESTING_FILTER "kind:server OR (kind:internal graphql.operation.type:*)"
/* Remembers such a span that was stored before this process started. */
void nesting_warm_up(nesting *n, project_id project, const record *span);
