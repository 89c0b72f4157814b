#include "alerts/world.h"

#include <inttypes.h>
#include <semaphore.h>

#include "store/native/native_engine.h"

#define MEMORY_BYTES (64 * MIB)
/* 2024-03-10T12:00:30Z, the moment of a round. */
#define START_S INT64_C(1710072030)
#define TEXT_ATTRIBUTE(key) "{\"key\":\"" key "\",\"value\":{\"stringValue\":\"%s\"}}"
#define RESOURCE "\"resource\":{\"attributes\":[" TEXT_ATTRIBUTE("service.name") "]}"

static fs_sim *make_disk(world *w, fs_path *dir, const char *name) {
    error err;
    check_ok(fs_make_dirs(fs_posix(), fs_join(dir, w->dir.text, "%s", name), &err), &err);
    return fs_sim_create(dir->text, 1);
}

world *world_create(void) {
    world *w = calloc(1, sizeof *w);
    check(w, "out of memory");
    temp_dir_create(&w->dir);
    w->engine_disk = make_disk(w, &w->engine_dir, "engine");
    w->alerts_disk = make_disk(w, &w->alerts_dir, "state");
    w->now_s = START_S;
    w->config = (alerts_config){MINUTE_NS, 30 * SECOND_NS, .config_path = "test"};
    budget_init(&w->rows, "rows", MEMORY_BYTES);
    budget_init(&w->scratch, "decoding", MEMORY_BYTES);
    budget_init(&w->queries, "queries", MEMORY_BYTES);
    engine_config config = {
        .dir = w->engine_dir.text,
        .disk = fs_sim_disk(w->engine_disk),
        .row_memory = &w->rows,
        .seal_memory_bytes = MEMORY_BYTES,
        .checkpoint_bytes = GIB,
        .seal_interval_ns = HOUR_NS,
        .apdex_ns = 500 * MILLISECOND_NS,
        .retention_ns = {NEVER_NS, NEVER_NS, NEVER_NS},
        .disk_limit_bytes = ENGINE_NO_LIMIT,
    };
    error err;
    check_ok(native_engine.open(&config, &w->engine, &err), &err);
    check_ok(catalog_open(fs_posix(), w->dir.text, &w->catalog, &err), &err);
    return w;
}

void world_destroy(world *w) {
    error err;
    alerts_close(w->alerts);
    catalog_close(w->catalog);
    check(budget_used(&w->queries) == 0, "a query's memory was not given back");
    fs_sim_fail(w->engine_disk, 1, FAULT_FOR_GOOD); /* Nobody will read a last seal. */
    w->engine->ops->close(w->engine, &err);
    fs_sim_destroy(w->engine_disk);
    fs_sim_destroy(w->alerts_disk);
    budget_destroy(&w->rows);
    budget_destroy(&w->scratch);
    budget_destroy(&w->queries);
    arena_free(&w->memory);
    buffer_free(&w->news);
    temp_dir_remove(w->dir.text);
    free(w);
}

static bool refusals_at(void *context, size_t index, const char **cause, uint64_t *count) {
    *cause = "too_old";
    *count = ((world *)context)->refusals;
    return index == 0;
}

static void open_alerts(world *w) {
    alerts_options options = {
        .config = w->config,
        .data_dir = w->alerts_dir.text,
        .base_url = "http://pintail.test",
        .disk = fs_sim_disk(w->alerts_disk),
        .engine = w->engine,
        .catalog = w->catalog,
        .query_memory = &w->queries,
        .apdex_ns = 500 * MILLISECOND_NS,
        .query_timeout_ns = HOUR_NS,
        .refusals_at = refusals_at,
        .context = w,
    };
    error err;
    check_ok(alerts_open(&options, w->now_s * SECOND_NS, &w->alerts, &err), &err);
    evaluator_run_round(w->alerts->evaluator, w->now_s * SECOND_NS);
}

void world_watch(world *w, const char *fields) {
    error err;
    for (slice rest = slice_of(fields), field, name; slice_next(&rest, ';', &field);) {
        char full[64];
        slice_next(&field, '=', &name);
        snprintf(full, sizeof full, "rule.r.%.*s", SLICE_ARGS(name));
        check_ok(alerts_config_add(&w->config, &w->memory, 1, slice_of(full), field, &err), &err);
    }
    open_alerts(w);
}

void world_restart(world *w, int64_t down_s) {
    fs_sim_fail(w->alerts_disk, 1, FAULT_FOR_GOOD);
    alerts_close(w->alerts);
    fs_sim_power_cut(w->alerts_disk);
    w->now_s += down_s;
    open_alerts(w);
}

typedef struct {
    engine_write write;
    sem_t finished;
    bool stored;
} sending;

static void on_done(engine_write *write, const error *failure) {
    sending *s = CONTAINER_OF(write, sending, write);
    s->stored = !failure;
    sem_post(&s->finished);
}

/* Takes the body. */
static void send_rows(world *w, signal_kind signal, buffer *body) {
    otlp_payload payload = {signal, .format = OTLP_JSON, .received_ns = w->now_s * SECOND_NS, buffer_slice(body)};
    otlp_options options = {MEMORY_BYTES, .newest_ns = INT64_MAX, &w->scratch, &w->rows};
    otlp_result result;
    error err;
    check_ok(otlp_decode(&payload, &options, &result, &err), &err);
    check(result.refused_total == 0, "%s", result.message);
    sending s = {{payload, result.rows, .done = on_done}};
    sem_init(&s.finished, 0, 0);
    w->engine->ops->append(w->engine, &s.write);
    check(sem_wait(&s.finished) == 0 && s.stored, "the rows were not stored");
    if (w->alerts) alerts_note_rows(w->alerts, result.rows, payload.received_ns);
    sem_destroy(&s.finished);
    batch_release(result.rows);
    buffer_free(body);
}

static int64_t time_of(const world *w, int64_t ago_s) { return (w->now_s - ago_s) * SECOND_NS; }

void world_spans(world *w, traffic t) {
    buffer body = {0};
    buffer_printf(&body,
                  "{\"resourceSpans\":[{\"resource\":{\"attributes\":[" TEXT_ATTRIBUTE(
                      "service.name") "," TEXT_ATTRIBUTE("service.namespace") "]},\"scopeSpans\":[{\"spans\":[",
                  t.service ? t.service : "shop", t.namespace ? t.namespace : "");
    for (int i = 0; i < t.count; i++) {
        w->sent++;
        buffer_printf(&body,
                      "%s{\"traceId\":\"%032" PRIx64 "\",\"spanId\":\"%016" PRIx64 "\",\"name\":\"%s\",\"kind\":%d,"
                      "\"startTimeUnixNano\":\"%" PRId64 "\",\"endTimeUnixNano\":\"%" PRId64 "\",\"status\":%s}",
                      i ? "," : "", w->sent, w->sent, t.name ? t.name : "GET /",
                      t.is_task ? KIND_INTERNAL : KIND_SERVER, time_of(w, t.ago_s),
                      time_of(w, t.ago_s) + t.ms * MILLISECOND_NS,
                      i < t.failed ? "{\"code\":2,\"message\":\"it broke\"}" : "{}");
    }
    buffer_text(&body, "]}]}]}");
    send_rows(w, SIGNAL_SPANS, &body);
}

static void send_logs(world *w, const char *service, const char *members, int count, int64_t ago_s) {
    buffer body = {0};
    buffer_printf(&body, "{\"resourceLogs\":[{" RESOURCE ",\"scopeLogs\":[{\"logRecords\":[", service);
    for (int i = 0; i < count; i++) {
        buffer_printf(&body, "%s{\"timeUnixNano\":\"%" PRId64 "\",\"severityNumber\":17,%s}", i ? "," : "",
                      time_of(w, ago_s), members);
    }
    buffer_text(&body, "]}]}]}");
    send_rows(w, SIGNAL_LOGS, &body);
}

void world_logs(world *w, const char *service, const char *body, int count, int64_t ago_s) {
    char members[256];
    snprintf(members, sizeof members, "\"body\":{\"stringValue\":\"%s\"}", body);
    send_logs(w, service, members, count, ago_s);
}

void world_exception(world *w, const char *type, int64_t ago_s) {
    char members[512];
    snprintf(members, sizeof members,
             "\"attributes\":[{\"key\":\"exception.type\",\"value\":{\"stringValue\":\"%s\"}},"
             "{\"key\":\"exception.stacktrace\",\"value\":{\"stringValue\":\"%s\\n    at pay (/app/pay.js:1:2)\"}}]",
             type, type);
    send_logs(w, "shop", members, 1, ago_s);
}

void world_point(world *w, const char *room, double number, int64_t ago_s) {
    char points[256];
    snprintf(points, sizeof points,
             "\"dataPoints\":[{\"timeUnixNano\":\"%" PRId64 "\",\"asDouble\":%g,"
             "\"attributes\":[{\"key\":\"room\",\"value\":{\"stringValue\":\"%s\"}}]}]",
             time_of(w, ago_s), number, room);
    buffer body = {0};
    buffer_printf(&body,
                  "{\"resourceMetrics\":[{" RESOURCE
                  ",\"scopeMetrics\":[{\"metrics\":[{\"name\":\"heat\",\"gauge\":{%s}},"
                  "{\"name\":\"jobs\",\"sum\":{\"aggregationTemporality\":1,\"isMonotonic\":true,%s}}]}]}]}",
                  "shop", points, points);
    send_rows(w, SIGNAL_METRICS, &body);
}

void world_pass(world *w, int64_t minutes, traffic each_minute) {
    for (int64_t i = 0; i < minutes; i++) {
        if (each_minute.count) world_spans(w, each_minute);
        w->now_s += MINUTE;
        if (w->alerts) evaluator_run_round(w->alerts->evaluator, w->now_s * SECOND_NS);
    }
}

const outbox *world_outbox(const world *w) {
    alert_store_lock(w->alerts->store);
    const outbox *history = alert_store_outbox(w->alerts->store);
    alert_store_unlock(w->alerts->store);
    return history;
}

const rule_state *world_rule_state(const world *w) {
    alert_store_lock(w->alerts->store);
    const rule_state *only = alert_store_state_at(w->alerts->store, 0);
    alert_store_unlock(w->alerts->store);
    return only;
}

bool world_is_saved(const world *w) {
    alert_store_lock(w->alerts->store);
    bool is_saved = !alert_store_problem(w->alerts->store);
    alert_store_unlock(w->alerts->store);
    return is_saved;
}

static void put_notice(const outbox_entry *entry, buffer *out) {
    buffer text = {0};

    arena memory = {0};
    notice n;
    error err;
    check_ok(notice_parse_members(entry->members, &memory, &n, &err), &err);

    notice_put_text(&n, &text);
    buffer_printf(out, "%.*s | ", SLICE_ARGS(n.title));
    notice_put_plain(out, buffer_slice(&text), MIB, false);
    buffer_printf(out, " | %.*s\n", SLICE_ARGS(n.link));
    arena_free(&memory);

    buffer_free(&text);
}

const char *world_news(world *w) {
    const outbox *history = world_outbox(w);
    buffer_clear(&w->news);
    while (w->heard < outbox_count(history)) put_notice(outbox_at(history, w->heard++), &w->news);
    return buffer_c_string(&w->news);
}

void world_check_heard(world *w, const char *const *pieces, int line) {
    size_t before = w->heard;
    const char *news = world_news(w);
    check(w->heard == before + 1, "line %d: %zu notices, not one:\n%s", line, w->heard - before, news);
    for (; *pieces; pieces++) check(strstr(news, *pieces), "line %d: no \"%s\" in:\n%s", line, *pieces, news);
}
