/* facets.h: which keys spans or logs have, and which values those take. Aggregates answer for the service, the resource
 * and the severity, and a sample for the rest. */
#pragma once

#include "query/suggestions.h"

typedef struct {
    slice key;
    value_list values;
    bool exact;
} facet;

bool query_keys(query *q, signal_kind signal, key_row **rows, size_t *count, error *err);
/* The values that hold `contains` in any case. Their counts give only the order. */
bool query_values(query *q, signal_kind signal, slice key, slice contains, size_t limit, value_list *out, error *err);
/* Without `keys`, it chooses some that tell the rows apart. */
bool query_facets(query *q, signal_kind signal, slice keys, size_t limit, facet **facets, size_t *count,
                  uint64_t *total, error *err);
