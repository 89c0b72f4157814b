/* issue_keys.h: the keys and values that a filter on issues can match. They are taken from the latest exceptions in the
 * query's range, and from the spans that enclose those. */
#pragma once

#include "query/suggestions.h"

/* Lists the keys as key_set_list does. */
bool query_issue_keys(query *q, key_row **rows, size_t *count, error *err);

/* Lists the key's commonest values that hold the text `contains`, in upper or lower case. */
bool query_issue_values(query *q, slice key, slice contains, size_t limit, value_list *out, error *err);
