/* labels.h: the keys and values by which metrics' series can be filtered and grouped. Both are exact. */
#pragma once

#include "query/suggestions.h"

bool query_metric_keys(query *q, slice name, key_row **rows, size_t *count, error *err);
/* Of every metric in the range. */
bool query_all_metric_keys(query *q, key_row **rows, size_t *count, error *err);
/* The values that hold `contains` in any case, by their number of series. */
bool query_metric_values(query *q, slice name, slice key, slice contains, size_t limit, value_list *out, error *err);
