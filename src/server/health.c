#include "server/health.h"

#include <inttypes.h>

#include "base/json_writer.h"
#include "base/text.h"
#include "base/trusted_clock.h"
#include "http/reply.h"
#include "server/process.h"

#define PROMETHEUS_TEXT "text/plain; version=0.0.4; charset=utf-8"

/* One number that both forms of the report give. */
typedef struct {
    const char *name;
    enum { GAUGE, COUNTER, FLAG } kind;
    double value;
    const char *help;
} health_figure;

#define FIGURE_COUNT 18

typedef struct {
    engine_stats engine;
    health_figure figures[FIGURE_COUNT];
} health_report;

static engine_stats stats_of(engine *e) {
    engine_stats stats = {0};
    e->ops->stats(e, &stats);
    return stats;
}

/* Returns NULL while the server can take work. Shedding load is no problem: restarting the server for it would not
 * help. */
static const char *problem_of(const health_sources *s, const engine_stats *stats) {
    if (s->stopping) return REPLY_STOPPING_MESSAGE;
    return stats->writable ? NULL : stats->problem.message;
}

static health_report make_report(const health_sources *s, engine *e) {
    engine_stats stats = stats_of(e);
    process_usage usage = process_measure();
    int64_t lag_seconds = s->follower ? 0 : trusted_clock_lag_ns() / SECOND_NS; /* A follower deletes nothing. */
    return (health_report){
        .engine = stats,
        .figures =
            {
                {"healthy", FLAG, !problem_of(s, &stats), "Whether the server can take work."},
                {"unsealed_rows", GAUGE, (double)stats.unsealed_rows,
                 "Rows that are only in the write-ahead log and in memory."},
                {"segments", GAUGE, (double)stats.segments, "Sealed segments."},
                {"db_bytes", GAUGE, (double)stats.db_bytes, "Size of the sealed data."},
                {"kept_bytes", GAUGE, (double)stats.kept_bytes,
                 "The part of that which is rows kept past the disk limit."},
                {"summary_bytes", GAUGE, (double)stats.summary_bytes, "The part which is summaries of removed rows."},
                {"losses", GAUGE, (double)stats.losses, "How often damage has cost data."},
                {"retention_lag_seconds", GAUGE, (double)lag_seconds,
                 "How far retention is behind the clock, after a step of that or a time with the machine off."},
                {"retention_held", FLAG, server_retention_is_held(s->retention),
                 "Whether retention and the disk limit wait to be applied, after a restore."},
                {"wal_bytes", GAUGE, (double)stats.wal_bytes, "Size of the write-ahead log."},
                {"digesting", FLAG, stats.digesting, "Whether a seal or a merge is running or due."},
                {"insert_failures", COUNTER, (double)stats.insert_failures, "Appends that the engine failed."},
                {"primary_away", FLAG, s->follower && follower_is_cut_off(s->follower),
                 "Whether this follower cannot get its primary's settings."},
                {"memory_bytes", GAUGE, (double)usage.resident_bytes, "Resident memory."},
                {"peak_memory_bytes", GAUGE, (double)usage.peak_resident_bytes, "The most resident memory so far."},
                {"memory_limit_bytes", GAUGE, (double)s->memory_limit_bytes, "The memory limit."},
                {"cpu_seconds", COUNTER, usage.cpu_seconds, "User and system CPU time."},
                {"start_time_seconds", GAUGE, (double)s->started_ns / SECOND_NS,
                 "When the server started, in Unix time."},
            },
    };
}

static bool get_health(route_call *call, error *err) {
    (void)err;
    engine_stats stats = stats_of(call->engine);
    const char *problem = problem_of(call->state, &stats);
    json_writer *w = &call->json;
    jw_object(w);
    jw_text(jw_key(w, "status"), problem ? "unavailable" : "ok");
    if (problem) jw_text(jw_key(w, "reason"), problem);
    jw_object_end(w);
    if (problem) call->status = 503;
    return true;
}

static bool get_deep_health(route_call *call, error *err) {
    (void)err;
    const health_sources *s = call->state;
    health_report r = make_report(s, call->engine);
    const char *problem = problem_of(s, &r.engine);
    json_writer *w = &call->json;
    jw_object(w);
    jw_text(jw_key(w, "version"), PINTAIL_VERSION);
    jw_text(jw_key(w, "engine"), call->engine->ops->name);
    if (problem) jw_text(jw_key(w, "reason"), problem);

    jw_object(jw_key(w, "rows"));
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++)
        jw_count(jw_key(w, signal_name(signal)), r.engine.rows[signal]);
    jw_object_end(w);

    for (const health_figure *f = r.figures; f < r.figures + FIGURE_COUNT; f++) {
        if (f->kind == FLAG) {
            jw_bool(jw_key(w, f->name), f->value != 0);
        } else {
            jw_double(jw_key(w, f->name), f->value);
        }
    }

    jw_object(jw_key(w, "refused"));
    const char *cause;
    uint64_t count;
    for (size_t i = 0; refusals_total_at(s->refusals, i, &cause, &count); i++) jw_count(jw_key(w, cause), count);
    jw_object_end(w);
    jw_object_end(w);
    return true;
}

/* Writes a metric's HELP and TYPE lines, and returns the suffix that follows its name in each sample. */
static const char *declare(buffer *out, const char *name, bool is_counter, const char *help) {
    const char *suffix = is_counter ? "_total" : "";
    buffer_printf(out, "# HELP pintail_%s%s %s\n", name, suffix, help);
    buffer_printf(out, "# TYPE pintail_%s%s %s\n", name, suffix, is_counter ? "counter" : "gauge");
    return suffix;
}

static bool get_metrics(route_call *call, error *err) {
    (void)err;
    const health_sources *s = call->state;
    health_report r = make_report(s, call->engine);
    buffer *body = call->out;
    declare(body, "build_info", false, "The version and the engine.");
    buffer_printf(body, "pintail_build_info{version=\"%s\",engine=\"%s\"} 1\n", PINTAIL_VERSION,
                  call->engine->ops->name);

    declare(body, "rows", false, "Stored rows.");
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++)
        buffer_printf(body, "pintail_rows{signal=\"%s\"} %" PRIu64 "\n", signal_name(signal), r.engine.rows[signal]);

    for (const health_figure *f = r.figures; f < r.figures + FIGURE_COUNT; f++) {
        char scratch[TEXT_NUMBER_MAX];
        slice number = text_from_double(scratch, f->value);
        const char *suffix = declare(body, f->name, f->kind == COUNTER, f->help);
        buffer_printf(body, "pintail_%s%s %.*s\n", f->name, suffix, SLICE_ARGS(number));
    }

    declare(body, "refused", true, "Requests or single rows that were refused, by cause.");
    const char *cause;
    uint64_t count;
    for (size_t i = 0; refusals_total_at(s->refusals, i, &cause, &count); i++)
        buffer_printf(body, "pintail_refused_total{cause=\"%s\"} %" PRIu64 "\n", cause, count);
    call->content_type = PROMETHEUS_TEXT;
    return true;
}

static const route routes[] = {
    {"GET", "/health", ACCESS_PUBLIC, SCOPE_CALLER, get_health, .on_loop = true},
    {"GET", "/api/health/deep", ACCESS_VIEWER, SCOPE_SERVER, get_deep_health, .on_loop = true},
    {"GET", "/metrics", ACCESS_VIEWER, SCOPE_SERVER, get_metrics, .on_loop = true},
};

const route_table health_routes = {routes, COUNT(routes)};
