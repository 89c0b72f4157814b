/* labels.h: the keys and values by which metrics' series can be filtered and grouped. Both are exact. */
#pragma once

#include "query/suggestions.h"

/* Lists the keys of the series of one metric. */
bool query_metric_keys(query *q, slice name, key_row **rows, size_t *count, error *err);
/* Lists the keys of the series of every metric in the range. */
bool query_all_metric_keys(query *q, key_row **rows, size_t *count, error *err);
/* Lists the values of one key that hold `contains` in any case, those with the most series first. */
bool query_metric_values(query *q, slice name, slice key, slice contains, size_t limit, value_list *out, error *err);
