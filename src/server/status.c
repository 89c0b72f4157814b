#include "server/status.h"

#include <math.h>
#include <stdlib.h>

#include "api/read_request.h"
#include "api/render.h"
#include "query/pages/counts.h"
#include "server/process.h"

static const char *const row_names[SIGNAL_COUNT] = {
    [SIGNAL_SPANS] = "spans", [SIGNAL_LOGS] = "logs", [SIGNAL_METRICS] = "points"};

static uint64_t rows_of(const service_row *sender) {
    uint64_t rows = 0;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) rows += sender->rows[signal];
    return rows;
}

static int largest_first(const void *left, const void *right) {
    const service_row *a = left, *b = right;
    return rows_of(a) != rows_of(b) ? COMPARE(rows_of(b), rows_of(a)) : slice_compare(a->name, b->name);
}

static bool put_senders(read_request *r, error *err) {
    query *q = &r->query;
    json_writer *w = &r->json;
    service_row *senders;
    size_t count;
    if (!query_services(q, QUERY_ALL_SIGNALS, &senders, &count, err)) return false;
    bool has_data = count > 0;
    if (!has_data && !query_has_data(q, &has_data, err)) return false;
    jw_bool(jw_key(w, "has_data"), has_data);

    int64_t elapsed_ns = query_elapsed_to_ns(q) - q->from_ns;
    jw_object(jw_key(w, "rates"));
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        double rows = 0;
        for (size_t i = 0; i < count; i++) rows += (double)senders[i].rows[signal];
        jw_double(jw_key(w, row_names[signal]), rows > 0 ? rows * (double)SECOND_NS / (double)elapsed_ns : 0);
    }
    jw_object_end(w);

    qsort(senders, count, sizeof *senders, largest_first);
    jw_array(jw_key(w, "senders"));
    for (const service_row *sender = senders; sender < senders + MIN(count, r->limit); sender++) {
        jw_object(w);
        jw_string(jw_key(w, "service"), sender->name);
        for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++)
            jw_count(jw_key(w, row_names[signal]), sender->rows[signal]);
        jw_object_end(w);
    }
    jw_array_end(w);
    return true;
}

static void put_token(json_writer *w, const refusal_sender *sender) {
    jw_object(w);
    jw_text(jw_key(w, "id"), sender->token_id);
    jw_text(jw_key(w, "name"), sender->token_name);
    jw_object_end(w);
}

/* A request whose project is not known may be anyone's, so only admins see those. */
static bool put_refusals(read_request *r, const status_sources *s, bool is_admin, error *err) {
    recent_refusal *recent = ARENA_ARRAY(&r->query.results, recent_refusal, REFUSALS_RECENT_MAX);
    if (!recent) return query_no_memory(&r->query, err);
    size_t count = refusals_copy_recent(s->refusals, recent);
    json_writer *w = &r->json;
    jw_array(jw_key(w, "refusals"));
    for (const recent_refusal *refused = recent; refused < recent + count; refused++) {
        bool of_project = refused->sender.owner != REFUSAL_NO_PROJECT;
        if (of_project ? refused->sender.owner != r->query.project : !is_admin) continue;
        jw_object(w);
        jw_text(jw_key(w, "cause"), refused->cause);
        jw_text(jw_key(w, "unit"), refused->of_rows ? "rows" : "requests");
        jw_count(jw_key(w, "count"), refused->count);
        jw_bool(jw_key(w, "of_project"), of_project);
        if (of_project) jw_text(jw_key(w, "project"), r->call->project.name);
        if (refused->sender.token_id[0]) put_token(jw_key(w, "token"), &refused->sender);
        render_time(jw_key(w, "last_seen"), refused->last_ns);
        jw_text(jw_key(w, "peer"), refused->peer);
        jw_text(jw_key(w, "message"), refused->message);
        jw_object_end(w);
    }
    jw_array_end(w);
    return true;
}

/* Returns the days until the disk limit starts to evict data, or the disk is too full to take any. It is NaN if that
 * will not happen. */
static double days_left(const status_sources *s, const engine_stats *stats, size_t free_bytes) {
    double on_disk = (double)stats->db_bytes + (double)free_bytes - (double)s->config->disk_min_free_bytes;
    double most = MIN((double)stats->allowance_bytes, on_disk);
    if (stats->bytes_per_day == 0 || stats->settled_bytes <= most) return NAN;
    return round(10 * MAX(most - (double)stats->db_bytes, 0) / stats->bytes_per_day) / 10;
}

static bool put_server(json_writer *w, engine *e, const status_sources *s, error *err) {
    engine_stats stats = {0};
    size_t total_bytes, free_bytes;
    e->ops->stats(e, &stats);
    if (!fs_space(s->config->data_dir, &total_bytes, &free_bytes, err)) return false;
    jw_object(w);
    jw_text(jw_key(w, "version"), PINTAIL_VERSION);
    jw_text(jw_key(w, "engine"), e->ops->name);
    render_time(jw_key(w, "started"), s->started_ns);
    jw_bool(jw_key(w, "healthy"), stats.writable);
    if (stats.writable) {
        jw_null(jw_key(w, "problem"));
    } else {
        jw_text(jw_key(w, "problem"), stats.problem.message);
    }
    jw_count(jw_key(w, "memory_bytes"), process_measure().resident_bytes);
    jw_count(jw_key(w, "memory_limit_bytes"), s->config->memory_limit_bytes);

    jw_object(jw_key(w, "disk"));
    jw_count(jw_key(w, "used_bytes"), stats.db_bytes + stats.wal_bytes);
    render_optional(jw_key(w, "limit_bytes"),
                    s->disk_limit_bytes == ENGINE_NO_LIMIT ? NAN : (double)s->disk_limit_bytes);
    jw_count(jw_key(w, "free_bytes"), free_bytes);
    render_optional(jw_key(w, "bytes_per_day"), stats.bytes_per_day > 0 ? round(stats.bytes_per_day) : NAN);
    render_optional(jw_key(w, "days_left"), days_left(s, &stats, free_bytes));
    jw_object_end(w);
    jw_object_end(w);
    return true;
}

static bool get_status(read_request *r, error *err) {
    const status_sources *s = r->call->state;
    bool is_admin = r->call->caller.role == ACCESS_ADMIN;
    if (!put_senders(r, err) || !put_refusals(r, s, is_admin, err)) return false;
    render_optional(jw_key(&r->json, "grpc_port"),
                    server_has_grpc(s->config) ? (double)s->config->grpc_listen.port : NAN);
    jw_key(&r->json, "server");
    if (is_admin) return put_server(&r->json, r->call->engine, s, err);
    jw_null(&r->json);
    return true;
}

static const route routes[] = {READ_ROUTE("status", get_status, TAKES_RANGE | TAKES_LIMIT)};

const route_table status_routes = {routes, COUNT(routes)};
