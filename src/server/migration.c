/* A page of rows is compared with what is stored, and only what is missing is appended. So sending a page again changes
 * nothing, whatever became of the first try, and no engine needs to remember requests. */
#include "server/migration.h"

#include "api/issue_lineage.h"
#include "api/params.h"
#include "api/render.h"
#include "base/logger.h"
#include "base/units.h"
#include "catalog/adopt.h"
#include "codec/otlp/encode.h"
#include "ingest/local_export.h"
#include "query/export/inventory.h"
#include "server/migration_call.h"
#include "server/migration_history.h"

/* The share of memory for queries usually allows less. */
#define PAGE_MAX_BYTES GIB

/* Settings */

static bool get_settings(route_call *call, error *err) {
    return catalog_dump_write(call->catalog, &call->json, &(int64_t){0}, err);
}

static bool post_settings(route_call *call, error *err) {
    migration_server *m = call->state;
    catalog_dump offered;
    adopt_counts counts;
    if (!catalog_dump_parse(call->body, &call->scratch, &offered, err)) return false;
    bool ok = adopt_settings(call->catalog, &offered, accounts_check_document, &counts, err) &&
              issue_lineage_adopt(call->catalog, &offered, call->memory, err);
    /* Some settings may have been adopted even after a failure. The first error is the one to report. */
    bool refreshed = accounts_refresh(m->accounts, ok ? err : &(error){0});
    if (!ok || !refreshed) return false;
    if (counts.added) log_info("took %zu settings of another server, from %s", counts.added, call->request->peer);
    jw_object(&call->json);
    jw_count(jw_key(&call->json, "added"), counts.added);
    jw_count(jw_key(&call->json, "kept"), counts.kept);
    jw_object_end(&call->json);
    return true;
}

/* Rows */

static ingest *ingest_of(const route_call *call) {
    const migration_server *m = call->state;
    return m->ingest;
}

static bool describe_rows(route_call *call, error *err) {
    query q = migration_query(call);
    params given;
    int64_t whole_from_ns;
    uint64_t count;
    bool ok = params_read(call, PARAMS_TIMES, &given, err) && params_range(&given, call->now_ns, &q, err);
    q.filter = SLICE("");
    ok = ok && query_whole_from(&q, migration_signal(call), &whole_from_ns, err) &&
         query_row_count(&q, migration_signal(call), &count, err);
    arena_free(&q.results);
    if (!ok) return false;

    json_writer *w = &call->json;
    jw_object(w);
    jw_count(jw_key(w, "count"), count);
    render_time(jw_key(w, "kept_from"), migration_kept_from_ns(call));
    render_time(jw_key(w, "summaries_kept_from"), migration_summaries_kept_from_ns(call));
    render_time(jw_key(w, "takes_from"), migration_rows_from_ns(call));
    render_time(jw_key(w, "whole_from"), whole_from_ns);
    jw_object_end(w);
    return true;
}

typedef struct {
    size_t stored, present, too_old;
} page_outcome;

static bool append_some(route_call *call, otlp_payload payload, const batch *rows, const bool *chosen, error *err) {
    buffer request = {.account = call->memory};
    otlp_put_chosen(&request, rows, chosen);
    payload.body = buffer_slice(&request);
    batch *some = NULL;
    bool ok = buffer_ok(&request, err) && local_export_decode(ingest_of(call), &payload, &some, err) &&
              local_export_append(ingest_of(call), payload, some, err);
    batch_release(some);
    buffer_free(&request);
    return ok;
}

/* Where rows have been removed, one that is not found may still be counted in a summary. */
static bool check_not_evicted(route_call *call, query *q, int64_t oldest_ns, error *err) {
    int64_t whole_from_ns;
    char until[UNITS_TEXT_MAX];
    if (!query_whole_from(q, migration_signal(call), &whole_from_ns, err)) return false;
    if (oldest_ns >= whole_from_ns) return true;
    return route_fail(call, err, 409,
                      "its --disk-limit or an earlier retention has removed rows from before %s, so it cannot tell "
                      "which of those it has had. Give it room and a new data folder, or pass that time as --from",
                      units_format_time(until, whole_from_ns));
}

static bool store_missing(route_call *call, query *q, otlp_payload payload, batch *page, page_outcome *out,
                          error *err) {
    assert(mutex_is_held(&((const migration_server *)call->state)->page_lock));
    bool *missing = ARENA_ARRAY(&q->results, bool, page->count);
    if (!missing) return query_no_memory(q, err);
    slice earlier = value_field(payload.body, PB_LEN(REQUEST_EARLIER_ROWS)).bytes;
    if (!query_missing(q, page, earlier, missing, err)) return false;

    int64_t oldest_ns = INT64_MAX;
    for (size_t i = 0; i < page->count; i++) {
        int64_t time_ns = batch_time_ns(page, i);
        if (missing[i]) {
            out->stored++;
            oldest_ns = MIN(oldest_ns, time_ns);
        } else if (time_ns < q->from_ns) {
            out->too_old++;
        } else {
            out->present++;
        }
    }
    if (out->stored == 0) return true;
    if (!check_not_evicted(call, q, oldest_ns, err)) return false;
    if (out->stored == page->count) return local_export_append(ingest_of(call), payload, page, err);
    return append_some(call, payload, page, missing, err);
}

static bool store_rows(route_call *call, query *q, error *err) {
    otlp_payload payload = {
        .signal = migration_signal(call),
        .project = call->project.id,
        .format = OTLP_PROTOBUF,
        .compression = OTLP_PLAIN,
        .received_ns = call->now_ns,
        .body = call->body,
    };
    q->from_ns = migration_rows_from_ns(call);
    batch *rows = NULL;
    page_outcome outcome = {0};
    bool ok = local_export_decode(ingest_of(call), &payload, &rows, err) &&
              store_missing(call, q, payload, rows, &outcome, err);
    batch_release(rows);
    if (!ok) return false;

    json_writer *w = &call->json;
    jw_object(w);
    jw_count(jw_key(w, "stored"), outcome.stored);
    jw_count(jw_key(w, "present"), outcome.present);
    jw_count(jw_key(w, "too_old"), outcome.too_old);
    jw_object_end(w);
    return true;
}

static bool post_rows(route_call *call, error *err) { return migration_store_page(call, store_rows, err); }

#define PREFIX API_PREFIX "migration/"
#define OF(signal)                                                                                                     \
    &(const signal_kind) { signal }

static const route routes[] = {
    {"GET", PREFIX "settings", ACCESS_ADMIN, SCOPE_SERVER, get_settings},
    {"POST", PREFIX "settings", ACCESS_ADMIN, SCOPE_SERVER, post_settings, .max_body_bytes = CATALOG_DUMP_MAX_BYTES},
    {"GET", PREFIX "spans", ACCESS_ADMIN, SCOPE_PROJECT, describe_rows, .detail = OF(SIGNAL_SPANS)},
    {"GET", PREFIX "logs", ACCESS_ADMIN, SCOPE_PROJECT, describe_rows, .detail = OF(SIGNAL_LOGS)},
    {"GET", PREFIX "metrics", ACCESS_ADMIN, SCOPE_PROJECT, describe_rows, .detail = OF(SIGNAL_METRICS)},
    {"POST", PREFIX "spans", ACCESS_ADMIN, SCOPE_PROJECT, post_rows, .max_body_bytes = PAGE_MAX_BYTES,
     .detail = OF(SIGNAL_SPANS)},
    {"POST", PREFIX "logs", ACCESS_ADMIN, SCOPE_PROJECT, post_rows, .max_body_bytes = PAGE_MAX_BYTES,
     .detail = OF(SIGNAL_LOGS)},
    {"POST", PREFIX "metrics", ACCESS_ADMIN, SCOPE_PROJECT, post_rows, .max_body_bytes = PAGE_MAX_BYTES,
     .detail = OF(SIGNAL_METRICS)},
    {"GET", PREFIX "spans/days", ACCESS_ADMIN, SCOPE_PROJECT, migration_list_days, .detail = OF(SIGNAL_SPANS)},
    {"GET", PREFIX "logs/days", ACCESS_ADMIN, SCOPE_PROJECT, migration_list_days, .detail = OF(SIGNAL_LOGS)},
    {"GET", PREFIX "metrics/days", ACCESS_ADMIN, SCOPE_PROJECT, migration_list_days, .detail = OF(SIGNAL_METRICS)},
    {"GET", PREFIX "spans/history", ACCESS_ADMIN, SCOPE_PROJECT, migration_get_history, .detail = OF(SIGNAL_SPANS)},
    {"GET", PREFIX "logs/history", ACCESS_ADMIN, SCOPE_PROJECT, migration_get_history, .detail = OF(SIGNAL_LOGS)},
    {"GET", PREFIX "metrics/history", ACCESS_ADMIN, SCOPE_PROJECT, migration_get_history, .detail = OF(SIGNAL_METRICS)},
    {"POST", PREFIX "spans/history", ACCESS_ADMIN, SCOPE_PROJECT, migration_post_history,
     .max_body_bytes = HISTORY_PAGE_MAX_BYTES, .detail = OF(SIGNAL_SPANS)},
    {"POST", PREFIX "logs/history", ACCESS_ADMIN, SCOPE_PROJECT, migration_post_history,
     .max_body_bytes = HISTORY_PAGE_MAX_BYTES, .detail = OF(SIGNAL_LOGS)},
    {"POST", PREFIX "metrics/history", ACCESS_ADMIN, SCOPE_PROJECT, migration_post_history,
     .max_body_bytes = HISTORY_PAGE_MAX_BYTES, .detail = OF(SIGNAL_METRICS)},
};

const route_table migration_routes = {routes, COUNT(routes)};
