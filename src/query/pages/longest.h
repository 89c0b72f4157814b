/* longest.h: lists the spans of any filter by their duration. durations.h does so for endpoints and tasks, whose
 * summaries say where to look. */
#pragma once

#include "query/records.h"

/* Where a span is in that list: the longest come first, and of equally long ones the newest. */
typedef struct {
    int64_t duration_ns;
    row_position position;
} span_rank;

/* Lists the `limit` spans that come after `*place`, and moves that to the last of them if there are more. The first
 * page starts after INT64_MAX and POSITION_LAST. It replaces the query's narrowing. */
bool query_longest_spans(query *q, span_rank *place, size_t limit, record_list *out, error *err);
