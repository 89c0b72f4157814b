/* A page of history is compared with what the server counts for the same range, and only the difference is stored. So
 * sending it again changes nothing, and rows that were copied are not counted a second time. */
#include "server/migration_history.h"

#include "api/params.h"
#include "api/render.h"
#include "base/text.h"
#include "query/export/history.h"
#include "query/export/inventory.h"
#include "server/migration_call.h"

#define PAGE_USUAL_BYTES (4 * MIB)

static bool read_hours(route_call *call, query *q, error *err) {
    params given;
    if (!params_read(call, PARAMS_TIMES, &given, err) || !params_range(&given, call->now_ns, q, err)) return false;
    if (q->from_ns % HOUR_NS == 0 && q->to_ns % HOUR_NS == 0) return true;
    return error_fail(err, ERR_INVALID, "from and to: must be whole hours");
}

/* Leaves `*number` as it is if the parameter is absent. */
static bool read_number(route_call *call, const char *name, uint64_t *number, error *err) {
    slice text;
    if (!route_param(call, name, &text, err)) return false;
    if (text.len == 0) return true;
    if (!text_to_u64(text, number)) return error_fail(err, ERR_INVALID, "%s: must be a number", name);
    return true;
}

static bool read_page_params(route_call *call, query *q, history_share *share, error *err) {
    *share = (history_share){.number = 0, .count = 1};
    if (!read_number(call, "share", &share->number, err) || !read_number(call, "shares", &share->count, err) ||
        !read_hours(call, q, err))
        return false;
    if (share->count > HISTORY_SHARES_MAX || share->number >= share->count)
        return error_fail(err, ERR_INVALID, "share: must be less than shares, which is at most %d", HISTORY_SHARES_MAX);
    if (q->from_ns / DAY_NS == (q->to_ns - 1) / DAY_NS) return true;
    return error_fail(err, ERR_INVALID, "from and to: must be within one day in UTC");
}

bool migration_list_days(route_call *call, error *err) {
    query q = migration_query(call);
    buffer days = {.account = call->memory};
    bool ok = read_hours(call, &q, err) && query_history_days(&q, migration_signal(call), &days, err);
    json_writer *w = &call->json;
    jw_object(w);
    jw_array(jw_key(w, "days"));
    for (size_t i = 0; i < BUFFER_COUNT(&days, history_day_count); i++) {
        const history_day_count *day = &BUFFER_ITEMS(&days, history_day_count)[i];
        jw_object(w);
        render_time(jw_key(w, "from"), day->from_ns);
        jw_count(jw_key(w, "count"), day->rows);
        jw_object_end(w);
    }
    jw_array_end(w);
    jw_object_end(w);
    buffer_free(&days);
    arena_free(&q.results);
    return ok;
}

bool migration_get_history(route_call *call, error *err) {
    query q = migration_query(call);
    signal_kind signal = migration_signal(call);
    history_share share;
    int64_t whole_from_ns;
    bool ok = read_page_params(call, &q, &share, err) && query_whole_from(&q, signal, &whole_from_ns, err);
    if (ok) {
        q.caveats = (scan_caveats){0};
        size_t max_bytes = share.count < HISTORY_SHARES_MAX ? PAGE_USUAL_BYTES : HISTORY_PAGE_MAX_BYTES / 2;
        ok = query_history_page(&q, signal, share, whole_from_ns, max_bytes, call->out, err);
    }
    if (ok) call->content_type = "application/x-protobuf";
    arena_free(&q.results);
    return ok;
}

/* Appends to `missing` a page of what this server lacks of `offered`. */
static bool find_missing(route_call *call, query *q, history_share share, const history *offered, buffer *missing,
                         uint64_t *left_out, error *err) {
    history_header header = offered->header;
    header.rows_from_ns = MAX(header.rows_from_ns, migration_rows_from_ns(call));
    q->apdex_ns = header.apdex_ns;
    buffer page = {.account = call->memory};
    arena memory = {.account = call->memory};
    history stored;
    bool ok = query_history_page(q, offered->signal, share, 0, SIZE_MAX, &page, err) &&
              history_decode(buffer_slice(&page), offered->signal, &memory, &stored, err) &&
              history_subtract(offered, &stored, header, call->memory, missing, left_out, err);
    arena_free(&memory);
    buffer_free(&page);
    return ok;
}

static bool store_missing(route_call *call, query *q, slice page, uint64_t *rows, error *err) {
    history missing;
    if (!history_decode(page, migration_signal(call), &q->results, &missing, err)) return false;
    *rows = missing.rows;
    history_import import = {.project = q->project,
                             .page = &missing,
                             .id = hash_seeded(page, hash_bytes(call->body)),
                             .cancel = q->cancel,
                             .memory = q->memory};
    if (history_is_empty(&missing)) return true;
    if (q->engine->ops->import_history(q->engine, &import)) return true;
    *err = import.problem;
    return false;
}

static bool store_history(route_call *call, query *q, error *err) {
    history_share share;
    history offered;
    if (!read_page_params(call, q, &share, err) ||
        !history_decode_offered(call->body, migration_signal(call), &q->results, &offered, err))
        return false;
    if (offered.min_ns < q->from_ns || offered.max_ns >= q->to_ns || offered.header.summaries_from_ns > q->to_ns)
        return error_fail(err, ERR_INVALID, "the page has times outside from and to");

    buffer missing = {.account = call->memory};
    uint64_t stored = 0, left_out = 0;
    bool ok = find_missing(call, q, share, &offered, &missing, &left_out, err) &&
              store_missing(call, q, buffer_slice(&missing), &stored, err);
    buffer_free(&missing);
    json_writer *w = &call->json;
    jw_object(w);
    jw_count(jw_key(w, "stored"), stored);
    jw_count(jw_key(w, "present"), offered.rows - stored - left_out);
    jw_count(jw_key(w, "left_out"), left_out);
    jw_object_end(w);
    return ok;
}

bool migration_post_history(route_call *call, error *err) { return migration_store_page(call, store_history, err); }
