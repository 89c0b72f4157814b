/* trace_scan.h: describes a scan of the spans of some traces, for which the index skips all blocks that have none. */
#pragma once

#include "query/query.h"

/* One scan seeks at most this many traces, which still fit into one statement for ClickHouse. */
#define TRACE_SCAN_TRACES_MAX 4096

/* Describes a scan of the subquery's range, and replaces its filter. The scan borrows `traces`, which must be sorted by
 * trace_id_compare. If there are none, it is of every span. */
bool trace_scan(query *sub, const trace_id *traces, size_t count, scan *out, error *err);
