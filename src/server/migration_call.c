#include "server/migration_call.h"

#include "base/trusted_clock.h"

static const server_retention *retention_of(const route_call *call) {
    const migration_server *m = call->state;
    return m->retention;
}

int64_t migration_kept_from_ns(const route_call *call) {
    return MAX(trusted_clock_ns() - server_retention_ns(retention_of(call), &call->project, migration_signal(call)), 0);
}

int64_t migration_summaries_kept_from_ns(const route_call *call) {
    int64_t from_ns = trusted_clock_ns() - server_summary_retention_ns(retention_of(call), &call->project);
    int64_t rows_from_ns = migration_kept_from_ns(call);
    return CLAMP(from_ns, 0, rows_from_ns);
}

/* A downsample cannot be divided, so the points of an hour come either as rows or as history. */
int64_t migration_rows_from_ns(const route_call *call) {
    int64_t from_ns = migration_kept_from_ns(call);
    return migration_signal(call) == SIGNAL_METRICS ? clock_round_up(from_ns, HOUR_NS) : from_ns;
}

query migration_query(route_call *call) {
    call->cancel->deadline_ns = NEVER_NS;
    return (query){.engine = call->engine,
                   .project = call->project.id,
                   .filter = SLICE(""),
                   .apdex_ns = call->apdex_ns,
                   .cancel = call->cancel,
                   .memory = call->memory,
                   .results.account = call->memory};
}

bool migration_store_page(route_call *call, bool (*store)(route_call *call, query *q, error *err), error *err) {
    migration_server *m = call->state;
    if (!mutex_try_lock(&m->page_lock))
        return error_fail(err, ERR_BUSY, "another page of a migration is being stored; try again");
    query q = migration_query(call);
    bool ok = store(call, &q, err);
    arena_free(&q.results);
    mutex_unlock(&m->page_lock);
    return ok;
}
