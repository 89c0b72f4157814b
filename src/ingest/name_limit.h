/* name_limit.h: bounds the names of endpoints that clients choose: paths with slugs or users' names, which look like
 * any other word, and GraphQL operations. docs/endpoints.md states the bounds.
 *
 * It knows the words that have followed each start of a name, in at most about 3 MB. Any thread may use it. */
#pragma once

#include "model/batch.h"

typedef struct name_limit name_limit;

/* Returns NULL without memory. */
name_limit *name_limit_create(void);
/* Accepts NULL. */
void name_limit_destroy(name_limit *l);

/* Call this on a batch of spans that has just been decoded, and is not shared yet. It puts a placeholder for each word
 * past a bound, gives those spans MARK_IN_CONTEXT, and then sets `*changed`. `now_ns` is steady time. */
bool name_limit_apply(name_limit *l, batch *spans, int64_t now_ns, bool *changed, error *err);
