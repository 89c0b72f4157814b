/* pruning.h: turns a condition (condition.h) into a range of time and a filter, with which a scan skips rows.
 *
 * The filter language and SQL do not agree on everything: a filter looks into arrays, takes "7.0" for 7, and ignores
 * case in patterns. So the result is never stricter than the condition, but it is often looser. */
#pragma once

#include "model/filter/builder.h"
#include "store/console/condition.h"

typedef struct {
    int64_t from_ns, to_ns;    /* `to_ns` is not included. The range is empty if no row can meet the condition. */
    const filter_node *filter; /* It may be NULL. */
    size_t weight;             /* The filter has at most so many terms, and the long ones count for several. */
} pruning;

#define PRUNE_NOTHING ((pruning){.to_ns = INT64_MAX})
#define PRUNE_EVERYTHING ((pruning){0})

static inline bool pruning_leaves_nothing(const pruning *p) { return p->from_ns >= p->to_ns; }

/* Gives a filter that filter_narrow takes, which lives in `memory` and borrows from the condition. The condition is not
 * trusted, and is ERR_INVALID if it is malformed. */
bool pruning_of_condition(slice condition, signal_kind signal, arena *memory, pruning *out, error *err);

/* Does the same for one test. The caller checks the builder. */
pruning pruning_of_test(filter_builder *b, signal_kind signal, const condition_test *test);
