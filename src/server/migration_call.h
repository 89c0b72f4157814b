/* migration_call.h: what the routes for a migration's rows and for its history share.
 *
 * The `detail` of each such route points to its signal, and the `state` of its call is a migration_server. */
#pragma once

#include "query/query.h"
#include "server/migration.h"

static inline signal_kind migration_signal(const route_call *call) { return *(const signal_kind *)call->route->detail; }

/* Returns the time before which retention deletes the project's rows. */
int64_t migration_kept_from_ns(const route_call *call);
/* Returns the time before which retention deletes the project's summaries. */
int64_t migration_summaries_kept_from_ns(const route_call *call);
/* Returns the time before which rows are too old to be copied. Their history is copied instead. */
int64_t migration_rows_from_ns(const route_call *call);

/* Returns a query without a filter, which may take as long as the caller waits. The caller frees its `results`. */
query migration_query(route_call *call);

/* Runs `store` with such a query. It fails with ERR_BUSY while another page is being stored, since a command that was
 * killed may have left one on its way to the disk. */
bool migration_store_page(route_call *call, bool (*store)(route_call *call, query *q, error *err), error *err);
