#include "store/native/native_engine.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/disk_limit.h"
#include "store/native/native_store.h"

/* A failed append makes the engine unwritable for this long. A balancer that then sends nothing must not keep it so. */
#define APPEND_FAILURE_SHOWN_NS (10 * SECOND_NS)

static void stop_thread(store *s, pthread_t thread, bool *downsamples, pthread_cond_t *wake) {
    mutex_lock(&s->lock);
    bool ran = *downsamples;
    *downsamples = false;
    pthread_cond_signal(wake);
    mutex_unlock(&s->lock);
    if (ran) pthread_join(thread, NULL);
}

static bool start_thread(store *s, pthread_t *thread, bool *downsamples, void *(*main)(void *), const char *name,
                         error *err) {
    *downsamples = true;
    errno = pthread_create(thread, NULL, main, s);
    if (errno == 0) return pthread_setname_np(*thread, name), true;
    *downsamples = false;
    return error_errno(err, "start a thread");
}

void store_stop_threads(store *s) {
    stop_thread(s, s->committer, &s->committer_runs, &s->wake_committer);
    stop_thread(s, s->sealer, &s->sealer_runs, &s->wake_sealer);
    budget_on_wait(s->config.row_memory, NULL, NULL);
}

static void destroy(store *s) {
    change_abandon(s);
    buffer_free(&s->projects);
    buffer_free(&s->next_projects);
    for (head *h = s->heads; h < s->heads + SIGNAL_COUNT; h++) {
        for (size_t i = 0; i < head_count(h); i++) batch_release(head_at(h, i)->rows);
        buffer_free(&h->entries);
    }
    manifest_free(&s->manifest);
    segment_writer_release_memory(&s->writer);
    parquet_reader_close(&s->reader);
    wal_close(&s->log);
    watermark_close(&s->acknowledged);
    segment_dir_close(&s->segments);
    fs_meter_destroy(&s->room.segments);
    pthread_cond_destroy(&s->wake_committer);
    pthread_cond_destroy(&s->wake_sealer);
    pthread_cond_destroy(&s->imported);
    mutex_destroy(&s->lock);
    free(s);
}

static void want_memory(void *context) {
    store *s = context;
    mutex_lock(&s->lock);
    s->memory_wanted = true;
    pthread_cond_signal(&s->wake_sealer);
    mutex_unlock(&s->lock);
}

static bool open_store(const engine_config *config, engine **out, error *err) {
    if (strlen(config->dir) > FS_DIR_MAX) return error_fail(err, ERR_LIMIT, "the data folder's path is too long");
    store *s = calloc(1, sizeof *s);
    if (!s) return error_no_memory(err);
    s->base.ops = &native_engine;
    s->config = *config;
    s->config.checkpoint_bytes = disk_limit_checkpoint_bytes(config);
    snprintf(s->dir.text, sizeof s->dir.text, "%s", config->dir);
    s->config.dir = s->dir.text;
    room_init(s);
    s->writer =
        (segment_writer){.dir = &s->segments,
                         .reader = &s->reader,
                         .memory_bytes = config->seal_memory_bytes / 3 * 2, /* The rest: a row group, the index. */
                         .row_group_bytes = CLAMP(config->seal_memory_bytes / 8, 4 * MIB, 32 * MIB),
                         .apdex_ns = config->apdex_ns};
    s->seal_again_bytes = SIZE_MAX;
    s->queue_end = &s->queue;
    mutex_init(&s->lock);
    pthread_cond_init(&s->wake_committer, NULL);
    pthread_cond_init(&s->wake_sealer, NULL);
    pthread_cond_init(&s->imported, NULL);

    if (!parquet_reader_open(&s->reader, config->reader_memory_bytes, err) || !store_recover(s, err) ||
        !start_thread(s, &s->committer, &s->committer_runs, committer_main, "committer", err) ||
        !start_thread(s, &s->sealer, &s->sealer_runs, sealer_main, "sealer", err)) {
        store_stop_threads(s);
        destroy(s);
        return false;
    }
    budget_on_wait(config->row_memory, want_memory, s);
    *out = &s->base;
    return true;
}

bool store_seal_all(store *s, error *err) {
    bool ok = true;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        while (ok && head_count(&s->heads[signal])) ok = sealer_step(s, signal, err);
    }
    return ok;
}

static bool close_store(engine *e, error *err) {
    store *s = CONTAINER_OF(e, store, base);
    store_stop_threads(s);
    /* Rows that find no room within the disk limit are as safe in the log. */
    bool ok = store_seal_all(s, err) || s->room.refused_bytes > 0;
    destroy(s);
    return ok;
}

static void append(engine *e, engine_write *write) {
    store *s = CONTAINER_OF(e, store, base);
    write->next = NULL;
    error err;
    if (!disk_limit_admits(&s->config, write, &err)) {
        engine_answer(write, &err);
        return;
    }
    mutex_lock(&s->lock);
    *s->queue_end = write;
    s->queue_end = &write->next;
    mutex_unlock(&s->lock);
    pthread_cond_signal(&s->wake_committer);
}

static void seal(engine *e) {
    store *s = CONTAINER_OF(e, store, base);
    mutex_lock(&s->lock);
    s->seal_before_seq = s->published_seq;
    if (!atomic_exchange(&s->may_renew, true)) s->upkeep_wanted = true;
    s->sealing.retry_ns = s->upkeep.retry_ns = 0;
    pthread_cond_signal(&s->wake_sealer);
    mutex_unlock(&s->lock);
}

static bool retain(engine *e, const project_retention *projects, size_t count, error *err) {
    store *s = CONTAINER_OF(e, store, base);
    buffer list = {0};
    if (!retention_list_copy(projects, count, &list, err)) return false;
    mutex_lock(&s->lock);
    SWAP(s->next_projects, list);
    s->has_projects = s->upkeep_wanted = true;
    pthread_cond_signal(&s->wake_sealer);
    mutex_unlock(&s->lock);
    buffer_free(&list);
    return true;
}

static void stats(engine *e, engine_stats *out) {
    store *s = CONTAINER_OF(e, store, base);
    *out = (engine_stats){0};
    bool has_space = disk_limit_check_min_free(&s->config, &out->problem);
    bool nearly_full = budget_used(s->config.row_memory) > s->config.row_memory->limit / 4 * 3;

    mutex_lock(&s->lock);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        out->rows[signal] = s->sealed_rows[signal] + s->heads[signal].rows;
        out->unsealed_rows += s->heads[signal].rows;
    }
    out->segments = manifest_count(&s->manifest) - manifest_rollup_count(&s->manifest);
    out->db_bytes = store_db_bytes(s);
    out->kept_bytes = s->held_bytes[SEGMENT_KEPT];
    out->summary_bytes = s->held_bytes[SEGMENT_SUMMARY_ONLY];
    out->losses = s->losses;
    retention_forecast(s, out);
    out->wal_bytes = atomic_load(&s->log.bytes);
    out->insert_failures = s->insert_failures;
    int64_t next_ns;
    out->digesting = s->changing || schedule_seal(s, &next_ns) != SIGNAL_COUNT || schedule_upkeep(s, &next_ns);

    bool append_fails = s->append_failed_ns && clock_steady_ns() < s->append_failed_ns + APPEND_FAILURE_SHOWN_NS;
    const effort *blocked = s->sealing.failures ? &s->sealing : &s->upkeep;
    bool stuck = blocked->failures && nearly_full && (blocked == &s->sealing || s->save_fails);
    if (has_space && (append_fails || stuck)) out->problem = append_fails ? s->append_problem : blocked->problem;
    out->writable = has_space && !append_fails && !stuck;
    mutex_unlock(&s->lock);
}

const engine_ops native_engine = {
    .name = "duckdb",
    .open = open_store,
    .close = close_store,
    .append = append,
    .seal = seal,
    .retain = retain,
    .import_history = store_import_history,
    .snapshot = store_snapshot,
    .check = store_check,
    .stats = stats,
    .scan_aggregates = store_scan_aggregates,
    .scan_records = store_scan_records,
    .scan_exceptions = store_scan_exceptions,
    .scan_point_counts = store_scan_point_counts,
    .scan_points = store_scan_points,
    .run_sql = store_run_sql,
};
