/* migration_call.h: what the routes for a migration's rows and for its history share. Their `detail` is a signal.
 */
#pragma once

#include "api/route.h"
#include "query/query.h"

static inline signal_kind migration_signal(const route_call *call) { return *(const signal_kind *)call->route->detail; }

/* The times before which retention lets the project's rows go, and its summaries. */
int64_t migration_kept_from_ns(const route_call *call);
int64_t migration_summaries_kept_from_ns(const route_call *call);
/* Rows before this time are too old to be copied. Their history is copied instead. */
int64_t migration_rows_from_ns(const route_call *call);

/* A query without a filter, which may take as long as the caller waits. */
query migration_query(route_call *call);

/* Runs `take`, unless another page is being stored. A command that was killed may have left one on its way to the disk.
 */
bool migration_take_page(route_call *call, bool (*take)(route_call *call, query *q, error *err), error *err);
