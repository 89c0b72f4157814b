/* Endpoints and tasks, which differ only in their role. */
#include <math.h>

#include "api/group_replies.h"
#include "api/read_routes.h"
#include "api/render.h"
#include "query/pages/durations.h"
#include "query/pages/endpoints.h"
#include "query/traces/breakdown.h"

/* These are indexed by endpoint_stat. */
static const char *const stat_members[ENDPOINT_STATS] = {"count",  "errors", "error_rate", "mean_ms",  "p50_ms",
                                                         "p95_ms", "p99_ms", "max_ms",     "total_ms", "apdex"};

static double milliseconds(double duration_ns) { return duration_ns / (double)MILLISECOND_NS; }

static bool read_question(read_request *r, slice by, slice stat, endpoint_question *out, error *err) {
    endpoint_options wanted = {.role = r->route->role,
                               .by = by,
                               .stat = stat,
                               .extract = r->params.of[PARAM_EXTRACT],
                               .sort = r->params.of[PARAM_SORT]};
    return endpoint_question_init(out, &r->query, &wanted, err) && group_replies_read_order(r, &out->groups, err);
}

static bool put_table(read_request *r, const char *name, slice by, error *err) {
    static const char *const reasons[] = {"errors", "slow", "time"};
    query_page page = read_request_page(r);
    endpoint_question asked;
    endpoint_row *rows;
    size_t count;
    if (!read_question(r, by, r->params.of[PARAM_STAT], &asked, err) ||
        !endpoint_question_list(&asked, &page, &rows, &count, err))
        return false;
    json_writer *w = &r->json;
    jw_array(jw_key(w, name));
    for (const endpoint_row *row = rows; row < rows + count; row++) {
        jw_object(w);
        if (by.len) jw_object(jw_key(w, "labels"));
        render_labels(w, row->labels, row->label_count);
        if (by.len) jw_object_end(w);
        if (asked.asked_count) group_replies_put_values(w, &asked.groups, asked.asked_count, row->figures);
        for (endpoint_stat stat = 0; stat < ENDPOINT_STATS; stat++)
            render_optional(jw_key(w, stat_members[stat]), row->stats[stat]);
        if (row->streams) jw_count(jw_key(w, "streams"), row->streams);
        if (row->estimated) jw_bool(jw_key(w, "estimated"), true);
        jw_double(jw_key(w, "time_share"), row->time_share);
        jw_double(jw_key(w, "impact"), row->impact);
        jw_text(jw_key(w, "impact_reason"), reasons[row->reason]);
        jw_object_end(w);
    }
    jw_array_end(w);
    jw_count(jw_key(w, "total"), page.total);
    read_request_put_next_page(r, &page);
    return true;
}

static bool list_endpoints(read_request *r, error *err) {
    return put_table(r, r->route->role == ROLE_ENDPOINT ? "endpoints" : "tasks", SLICE(""), err);
}

static bool list_groups(read_request *r, error *err) {
    slice by = r->params.of[PARAM_BY];
    return put_table(r, "groups", by.len ? by : BY_NONE, err);
}

static bool chart_endpoints(read_request *r, error *err) {
    slice stat = r->params.of[PARAM_STAT];
    endpoint_question asked;
    if (!read_question(r, r->params.of[PARAM_BY], stat.len ? stat : SLICE("p95"), &asked, err)) return false;
    if (asked.asked_count == 0) return error_fail(err, ERR_INVALID, "stat: the list names no statistic");
    return group_replies_put_chart(r, &asked.groups, asked.asked_count, &(query_page){0}, &(uint64_t){0}, err);
}

static bool get_distribution(read_request *r, error *err) {
    duration_bucket *buckets;
    size_t count;
    uint64_t total;
    if (!query_distribution(&r->query, r->route->role, &buckets, &count, &total, err)) return false;
    json_writer *w = &r->json;
    jw_array(jw_key(w, "buckets"));
    for (const duration_bucket *bucket = buckets; bucket < buckets + count; bucket++) {
        jw_object(w);
        jw_double(jw_key(w, "from_ms"), milliseconds(bucket->from_ns));
        jw_double(jw_key(w, "to_ms"), milliseconds(bucket->to_ns));
        jw_count(jw_key(w, "count"), bucket->count);
        jw_count(jw_key(w, "errors"), bucket->errors);
        jw_object_end(w);
    }
    jw_array_end(w);
    jw_count(jw_key(w, "total"), total);
    return true;
}

static bool list_slowest(read_request *r, error *err) {
    record_list list;
    return query_slowest(&r->query, r->route->role, r->limit, &list, err) &&
           render_records(&r->json, &r->query, SIGNAL_SPANS, &list, false, err);
}

static void put_examples(json_writer *w, const breakdown_part *part) {
    jw_array(w);
    for (size_t i = 0; i < part->example_count; i++) {
        if (!trace_id_is_set(&part->examples[i].trace)) continue;
        jw_object(w);
        jw_hex(jw_key(w, "trace_id"), SLICE_OF_OBJECT(part->examples[i].trace));
        jw_int_string(jw_key(w, "start_unix_nano"), part->examples[i].time_ns);
        jw_object_end(w);
    }
    jw_array_end(w);
}

static bool get_breakdown(read_request *r, error *err) {
    static const char *const categories[] = {"code", "database", "messaging", "rpc", "http"};
    breakdown found;
    if (!query_breakdown(&r->query, r->route->role, r->limit, &found, err)) return false;
    json_writer *w = &r->json;
    jw_count(jw_key(w, "requests"), found.requests);
    jw_double(jw_key(w, "mean_ms"), milliseconds(round(found.mean_ns)));
    jw_double(jw_key(w, "confidence"), BREAKDOWN_CONFIDENCE);
    jw_array(jw_key(w, "parts"));
    for (const breakdown_part *part = found.parts; part < found.parts + found.count; part++) {
        jw_object(w);
        jw_string(jw_key(w, "service"), part->service);
        jw_string(jw_key(w, "name"), part->name);
        jw_text(jw_key(w, "kind"), span_kind_name(part->kind));
        jw_text(jw_key(w, "category"), categories[part->category]);
        jw_double(jw_key(w, "calls"), part->calls);
        jw_double(jw_key(w, "self_ms"), milliseconds(round(part->self_ns)));
        jw_double(jw_key(w, "share"), found.mean_ns > 0 ? MIN(part->self_ns / found.mean_ns, 1) : 0);
        jw_double(jw_key(w, "margin_ms"), milliseconds(ceil(part->margin_ns)));
        jw_double(jw_key(w, "share_margin"), found.mean_ns > 0 ? MIN(part->margin_ns / found.mean_ns, 1) : 0);
        put_examples(jw_key(w, "examples"), part);
        jw_object_end(w);
    }
    jw_array_end(w);
    jw_bool(jw_key(w, "more"), found.more);
    return true;
}

#define ROUTES_OF(path, its_role)                                                                                      \
    READ_ROUTE(path, list_endpoints, TAKES_RANGE | TAKES_PAGES, .role = (its_role), .params = PARAMS_OF_ORDER),        \
        READ_ROUTE(path "/groups", list_groups, TAKES_RANGE | TAKES_PAGES, .role = (its_role),                         \
                   .params = PARAMS_OF_GROUPS),                                                                        \
        READ_ROUTE(path "/chart", chart_endpoints, TAKES_RANGE | TAKES_STEP | TAKES_PAGES, .role = (its_role),         \
                   .params = PARAMS_OF_GROUP_CHARTS),                                                                  \
        READ_ROUTE(path "/distribution", get_distribution, TAKES_RANGE, .role = (its_role)),                           \
        READ_ROUTE(path "/slowest", list_slowest, TAKES_RANGE | TAKES_LIMIT, .role = (its_role), .usual_limit = 10,    \
                   .max_limit = 100),                                                                                  \
        READ_ROUTE(path "/breakdown", get_breakdown, TAKES_RANGE | TAKES_LIMIT, .role = (its_role))

static const route routes[] = {ROUTES_OF("endpoints", ROLE_ENDPOINT), ROUTES_OF("tasks", ROLE_TASK)};

const route_table endpoint_routes = {routes, COUNT(routes)};
