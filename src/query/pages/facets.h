/* facets.h: which keys spans or logs have, and which values those take. Every answer is of all matching rows. */
#pragma once

#include "query/suggestions.h"

typedef struct {
    slice key;
    value_list values;
} facet;

/* Lists the keys of the spans or logs, as key_set_list does. Their counts may be too low. */
bool query_keys(query *q, signal_kind signal, key_row **rows, size_t *count, error *err);

/* Lists the key's commonest values that hold the text `contains`, in upper or lower case. It replaces the query's
 * narrowing. */
bool query_values(query *q, signal_kind signal, slice key, slice contains, size_t limit, value_list *out, error *err);

/* Counts the `limit` commonest values of each of a list of keys, and gives the `total` of all rows. If the list is
 * empty, it chooses keys that tell the rows apart. */
bool query_facets(query *q, signal_kind signal, slice keys, size_t limit, facet **facets, size_t *count,
                  uint64_t *total, error *err);
