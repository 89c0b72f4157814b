#include "store/clickhouse/clickhouse_engine.h"

#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/logger.h"
#include "store/clickhouse/arrivals.h"
#include "store/clickhouse/scan_history.h"

#define MARK "This folder holds only settings. The telemetry is in ClickHouse.\n"
/* Asking for the statistics starts a survey if they are older. Nothing else is needed to notice that a node is gone. */
#define STATS_MAX_AGE_NS SECOND_NS

static void free_store(ch_store *s) {
    ch_encoder_free(&s->encoder);
    ch_link_close(&s->link);
    buffer_free(&s->wanted_policy);
    buffer_free(&s->policy);
    buffer_free(&s->holdings);
    buffer_free(&s->histories);
    budget_destroy(&s->memory);
    free(s);
}

static bool leave_mark(const engine_config *config, error *err) {
    fs_path path;
    return access(fs_join(&path, config->dir, CLICKHOUSE_MARK_FILE), F_OK) == 0 ||
           fs_replace_file(config->disk, config->dir, CLICKHOUSE_MARK_FILE, SLICE(MARK), err);
}

static void stop_threads(ch_store *s, bool has_writer) {
    mutex_lock(&s->lock);
    s->closing = true;
    pthread_cond_signal(&s->wake);
    pthread_cond_signal(&s->wake_masker);
    mutex_unlock(&s->lock);
    pthread_join(s->masker, NULL);
    if (has_writer) pthread_join(s->thread, NULL);
}

static bool start_threads(ch_store *s, error *err) {
    int cause = pthread_create(&s->masker, NULL, ch_masker_main, s);
    if (cause == 0) {
        cause = pthread_create(&s->thread, NULL, ch_writer_main, s);
        if (cause) stop_threads(s, false);
    }
    return cause == 0 || error_fail(err, ERR_IO, "cannot start a thread: %s", strerror(cause));
}

/* A ClickHouse that is down is no reason not to start. One that refuses our settings is. */
static bool start(ch_store *s, error *err) {
    const engine_config *config = &s->config;
    if (!ch_link_open(&s->link, &config->remote, err) ||
        !ch_encoder_init(&s->encoder, config->apdex_ns, &s->account, config->reader_memory_bytes, err))
        return false;
    if (getrandom(&s->next_batch, sizeof s->next_batch, 0) < 0) return error_errno(err, "cannot get random bytes");
    s->slot = s->next_batch % CH_SLOTS;
    bool surveyed = ch_survey(s, err);
    if (!surveyed && err->kind == ERR_UNSUPPORTED) return false;
    if (!surveyed) ch_set_problem(s, err);
    return leave_mark(config, err) && start_threads(s, err);
}

static bool open_store(const engine_config *config, engine **out, error *err) {
    ch_store *s = malloc(sizeof *s);
    if (!s) return error_no_memory(err);
    *s = (ch_store){{&clickhouse_engine},
                    *config,
                    .lock = MUTEX_INITIALIZER,
                    .wake = PTHREAD_COND_INITIALIZER,
                    .wake_masker = PTHREAD_COND_INITIALIZER};
    s->queue_end = &s->queue;
    s->stats = (engine_stats){.allowance_bytes = ENGINE_NO_LIMIT, .writable = true};
    budget_init(&s->memory, "inserts", config->seal_memory_bytes);
    s->account.from = &s->memory;
    if (!start(s, err)) {
        free_store(s);
        return false;
    }
    *out = &s->base;
    return true;
}

static bool close_store(engine *e, error *err) {
    (void)err;
    ch_store *s = ch_store_of(e);
    stop_threads(s, true);
    free_store(s);
    return true;
}

/* A row has its final form once it is acknowledged. */
static void seal(engine *e) { (void)e; }

static bool read_mark(const engine_snapshot *self, size_t file, void *bytes, size_t size, size_t offset, error *err) {
    (void)self, (void)file, (void)err;
    memcpy(bytes, &MARK[offset], size);
    return true;
}

typedef struct {
    engine_snapshot base;
    snapshot_file mark;
} snapshot;

static void release_snapshot(engine_snapshot *self) { free(CONTAINER_OF(self, snapshot, base)); }

static bool take_snapshot(engine *e, engine_snapshot **out, error *err) {
    (void)e;
    snapshot *s = malloc(sizeof *s);
    if (!s) return error_no_memory(err);
    *s = (snapshot){{&s->mark, 1, read_mark, release_snapshot},
                    {CLICKHOUSE_MARK_FILE, strlen(MARK), hash_bytes(SLICE(MARK))}};
    log_warn("the backup has only the settings; back up the telemetry with ClickHouse's own tools");
    *out = &s->base;
    return true;
}

static void get_stats(engine *e, engine_stats *out) {
    ch_store *s = ch_store_of(e);
    mutex_lock(&s->lock);
    *out = s->stats;
    out->digesting = s->policy_due || s->applying || s->masking_due || s->masking || ch_holds_expired(s);
    ch_want_survey(s, STATS_MAX_AGE_NS);
    mutex_unlock(&s->lock);
}

static bool check(engine *e, engine_check *result, error *err) {
    (void)result;
    engine_stats stats;
    get_stats(e, &stats);
    if (!stats.writable) return error_fail(err, ERR_IO, "%s", stats.problem.message);
    log_warn("only the settings and the schema's version were checked; use ClickHouse's CHECK TABLE for the telemetry");
    return true;
}

const engine_ops clickhouse_engine = {
    .name = "clickhouse",
    .shared = true,
    .open = open_store,
    .close = close_store,
    .append = ch_append,
    .seal = seal,
    .retain = ch_retain,
    .import_history = ch_import_history,
    .snapshot = take_snapshot,
    .check = check,
    .stats = get_stats,
    .scan_aggregates = ch_scan_aggregates,
    .scan_records = ch_scan_records,
    .scan_exceptions = ch_scan_exceptions,
    .scan_point_counts = ch_scan_point_counts,
    .scan_point_aggregates = ch_scan_point_aggregates,
    .scan_points = ch_scan_points,
    .run_sql = ch_run_sql,
};
