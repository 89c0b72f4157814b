#include "server/retention.h"

#include <stdlib.h>

#include "accounts/members.h"
#include "accounts/routes.h"
#include "base/logger.h"
#include "base/trusted_clock.h"
#include "query/export/inventory.h"
#include "query/records.h"
#include "server/data_lock.h"

#define BODY_MAX_BYTES (4 * KIB)
/* Restored data that takes this share of the disk limit would soon be evicted. */
#define HOLD_PERCENT 90

struct server_retention {
    const server_config *config;
    atomic_bool held;

    /* server_retention_start sets the rest. */
    engine *engine;
    catalog *catalog;
    budget *query_memory;
    clock_file *clock_file;
};

server_retention *server_retention_create(const server_config *config) {
    server_retention *r = calloc(1, sizeof *r);
    if (r) r->config = config;
    return r;
}

void server_retention_destroy(server_retention *r) { free(r); }

atomic_bool *server_retention_hold_flag(server_retention *r) { return &r->held; }

bool server_retention_is_held(const server_retention *r) { return atomic_load(&r->held); }

int64_t server_retention_ns(const server_retention *r, const project *p, signal_kind signal) {
    return p->retention_ns[signal] ? p->retention_ns[signal] : r->config->retention_ns[signal];
}

int64_t server_summary_retention_ns(const server_retention *r, const project *p) {
    return p->summary_retention_ns ? p->summary_retention_ns : r->config->summary_retention_ns;
}

static void update_engine(void *context, const project *all, size_t count) {
    engine *e = context;
    buffer list = {0};
    for (const project *p = all; p < all + count; p++) {
        project_retention own = {
            .project = p->id, .summary_retention_ns = p->summary_retention_ns, .deleted = p->deleted};
        memcpy(own.retention_ns, p->retention_ns, sizeof own.retention_ns);
        BUFFER_PUSH(&list, own);
    }
    error err;
    if (!buffer_ok(&list, &err) || !e->ops->retain(e, BUFFER_ITEMS(&list, project_retention), count, &err))
        log_error("cannot apply the projects' retention: %s", err.message);
    buffer_free(&list);
}

/* Counts the rows in a range, including those of which only a summary is left. */
static bool count_rows(query *q, signal_kind signal, int64_t from_ns, int64_t to_ns, uint64_t *count, error *err) {
    query part = query_subquery(q, from_ns, to_ns);
    return query_subquery_end(q, &part, query_row_count(&part, signal, count, err));
}

static bool has_records_before(query *q, signal_kind signal, int64_t to_ns, bool *any, error *err) {
    *any = false;
    if (signal == SIGNAL_METRICS || to_ns <= 0) return true;
    query part = query_subquery(q, 0, to_ns);
    record_list newest = {0};
    bool ok = query_records(&part, signal, POSITION_LAST, 1, &newest, err);
    *any = newest.count > 0;
    return query_subquery_end(q, &part, ok);
}

/* Summaries last as long as their rows at least. */
static int64_t summaries_last_ns(const server_retention *r, const project *p, signal_kind signal) {
    return MAX(server_retention_ns(r, p, signal), server_summary_retention_ns(r, p));
}

/* ---- The hold after a restore ---- */

/* Rows of which only a summary is left do not count here. */
static bool has_rows_before(query *q, signal_kind signal, int64_t to_ns, bool *any, error *err) {
    if (signal != SIGNAL_METRICS) return has_records_before(q, signal, to_ns, any, err);
    int64_t whole_from_ns;
    uint64_t points;
    if (!query_whole_from(q, signal, &whole_from_ns, err) || !count_rows(q, signal, whole_from_ns, to_ns, &points, err))
        return false;
    *any = points > 0;
    return true;
}

static bool has_old_data(server_retention *r, const project *p, bool *any, error *err) {
    account memory = {.from = r->query_memory};
    cancel timeout = {.deadline_ns = clock_steady_ns() + r->config->query_timeout_ns};
    query q = {.engine = r->engine, .project = p->id, .filter = SLICE(""), .cancel = &timeout, .memory = &memory};
    /* Either clock may turn out to be right. */
    int64_t now_ns = MAX(clock_wall_ns(), trusted_clock_measure().time_ns);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT && !*any; signal++) {
        uint64_t summarised;
        if (!has_rows_before(&q, signal, now_ns - server_retention_ns(r, p, signal), any, err) ||
            !count_rows(&q, signal, 0, now_ns - summaries_last_ns(r, p, signal), &summarised, err))
            return false;
        if (summarised > 0) *any = true;
    }
    return true;
}

/* Returns NULL if all that was restored is within retention and the disk limit. */
static const char *reason_to_hold(server_retention *r) {
    engine_stats stats = {0};
    r->engine->ops->stats(r->engine, &stats);
    if (stats.db_bytes + stats.wal_bytes > stats.allowance_bytes / 100 * HOLD_PERCENT)
        return "its data fills --disk-limit";
    buffer all = {0};
    error err;
    bool any = false;
    bool ok = projects_list(r->catalog, &all, &err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&all, project); i++)
        ok = has_old_data(r, &BUFFER_ITEMS(&all, project)[i], &any, &err);
    buffer_free(&all);
    if (!ok) {
        log_warn("cannot tell how old the restored data is: %s", err.message);
        return "its data may be older than the retention";
    }
    return any ? "some of its data is older than the retention" : NULL;
}

static bool end_hold(server_retention *r, error *err) {
    if (!data_lock_forget_restore(r->config->data_dir, err)) return false;
    atomic_store(&r->held, false);
    return true;
}

void server_retention_start(server_retention *r, engine *e, catalog *c, budget *query_memory, clock_file *clock) {
    assert(!r->engine);
    r->engine = e;
    r->catalog = c;
    r->query_memory = query_memory;
    r->clock_file = clock;

    if (data_lock_was_restored(r->config->data_dir) && !r->config->primary_url) {
        const char *reason = reason_to_hold(r);
        error err;
        if (reason) {
            atomic_store(&r->held, true);
            log_warn(
                "this folder was restored from a backup, and %s. So nothing is deleted, and the folder grows, until "
                "you say so. Set --retention and --disk-limit to what you want to keep; then press \"Apply "
                "retention\" on the Status page, or POST " API_PREFIX "retention/apply",
                reason);
        } else if (!end_hold(r, &err)) {
            log_warn("%s", err.message);
        }
    }
    projects_watch(r->catalog, update_engine, r->engine);
}

static bool apply(route_call *call, error *err) {
    server_retention *r = call->state;
    if (!end_hold(r, err)) return false;
    trusted_clock_set((measured_time){.time_ns = clock_wall_ns(), .uptime_ns = clock_uptime_ns()});
    clock_file_save(r->clock_file);
    log_info("%s had retention and the disk limit applied, by the machine's clock", caller_name(call));
    projects_notify(call->catalog, update_engine,
                    r->engine); /* This wakes the engine, which then deletes what is due. */
    call->status = 204;
    return true;
}

/* ---- What a change would delete ---- */

static void put_shortened(json_writer *w, const char *data, int64_t retention_ns, uint64_t rows, uint64_t all_rows,
                          bool kept_rows) {
    jw_object(w);
    jw_text(jw_key(w, "data"), data);
    jw_int(jw_key(w, "seconds"), retention_ns / SECOND_NS);
    jw_count(jw_key(w, "rows"), rows);
    jw_count(jw_key(w, "all_rows"), all_rows);
    jw_bool(jw_key(w, "kept_rows"), kept_rows);
    jw_object_end(w);
}

static bool preview_rows(route_call *call, query *q, const project *wanted, signal_kind signal, error *err) {
    int64_t retention_ns = server_retention_ns(call->state, wanted, signal);
    if (retention_ns >= server_retention_ns(call->state, &call->project, signal)) return true;
    int64_t whole_from_ns, cutoff_ns = call->now_ns - retention_ns;
    uint64_t rows, all_rows;
    bool kept_rows;
    if (!query_whole_from(q, signal, &whole_from_ns, err) ||
        !count_rows(q, signal, whole_from_ns, cutoff_ns, &rows, err) ||
        !count_rows(q, signal, whole_from_ns, INT64_MAX, &all_rows, err) ||
        !has_records_before(q, signal, MIN(whole_from_ns, cutoff_ns), &kept_rows, err))
        return false;
    put_shortened(&call->json, signal_name(signal), retention_ns, rows, all_rows, kept_rows);
    return true;
}

/* A change to the retention of either rows or summaries may shorten the life of summaries. */
static bool preview_summaries(route_call *call, query *q, const project *wanted, error *err) {
    const server_retention *r = call->state;
    int64_t shortest_ns = NEVER_NS;
    uint64_t rows = 0, all_rows = 0;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        int64_t after_ns = summaries_last_ns(r, wanted, signal);
        if (after_ns >= summaries_last_ns(r, &call->project, signal)) continue;
        uint64_t old, all;
        if (!count_rows(q, signal, 0, call->now_ns - after_ns, &old, err) ||
            !count_rows(q, signal, 0, INT64_MAX, &all, err))
            return false;
        shortest_ns = MIN(shortest_ns, after_ns);
        rows += old;
        all_rows += all;
    }
    if (shortest_ns != NEVER_NS) put_shortened(&call->json, "summaries", shortest_ns, rows, all_rows, false);
    return true;
}

static bool preview(route_call *call, error *err) {
    json_t *body;
    project wanted = call->project;
    if (!route_body_json(call, &body, err) || !members_check_known(body, "retention", err) ||
        !project_read_retention(&wanted, json_object_get(body, "retention"), err))
        return false;
    query q = {.engine = call->engine,
               .project = wanted.id,
               .filter = SLICE(""),
               .cancel = call->cancel,
               .memory = call->memory};
    jw_object(&call->json);
    jw_array(jw_key(&call->json, "shortened"));
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!preview_rows(call, &q, &wanted, signal, err)) return false;
    }
    if (!preview_summaries(call, &q, &wanted, err)) return false;
    jw_array_end(&call->json);
    jw_object_end(&call->json);
    return true;
}

static const route routes[] = {
    {"POST", API_PREFIX "retention/preview", ACCESS_ADMIN, SCOPE_PROJECT, preview, .max_body_bytes = BODY_MAX_BYTES},
    {"POST", API_PREFIX "retention/apply", ACCESS_ADMIN, SCOPE_SERVER, apply},
};

const route_table retention_routes = {routes, COUNT(routes)};
