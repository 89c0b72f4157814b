#include "server/migration_call.h"

#include "base/trusted_clock.h"
#include "server/retention.h"
#include "server/state.h"

int64_t migration_kept_from_ns(const route_call *call) {
    return MAX(trusted_clock_ns() - server_retention_ns(call->state, &call->project, migration_signal(call)), 0);
}

int64_t migration_summaries_kept_from_ns(const route_call *call) {
    int64_t from_ns = trusted_clock_ns() - server_summary_retention_ns(call->state, &call->project);
    int64_t rows_from_ns = migration_kept_from_ns(call);
    return CLAMP(from_ns, 0, rows_from_ns);
}

/* A run cannot be divided, so the points of an hour come either as rows or as history. */
int64_t migration_rows_from_ns(const route_call *call) {
    int64_t from_ns = migration_kept_from_ns(call);
    return migration_signal(call) == SIGNAL_METRICS ? (from_ns + HOUR_NS - 1) / HOUR_NS * HOUR_NS : from_ns;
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

bool migration_take_page(route_call *call, bool (*take)(route_call *call, query *q, error *err), error *err) {
    server *s = call->state;
    if (!mutex_try_lock(&s->migration_lock))
        return error_fail(err, ERR_BUSY, "another page of a migration is being stored; try again");
    query q = migration_query(call);
    bool ok = take(call, &q, err);
    arena_free(&q.results);
    mutex_unlock(&s->migration_lock);
    return ok;
}
