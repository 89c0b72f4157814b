#include "store/sqlite/sqlite_engine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/logger.h"
#include "store/disk_limit.h"
#include "store/sqlite/db/receipt_table.h"
#include "store/sqlite/db/schema.h"
#include "store/sqlite/write/writer_internal.h"

/* A failed append makes the engine unwritable for this long. A balancer that then sends nothing must not keep it so. */
#define APPEND_FAILURE_SHOWN_NS (10 * SECOND_NS)

/* Appends wait during a checkpoint, and reads slow down as the log grows. */
#define CHECKPOINT_BYTES_MAX (16 * MIB)

void depot_stop_thread(sqlite_store *d) {
    mutex_lock(&d->lock);
    d->downsamples = false;
    pthread_cond_signal(&d->wake);
    mutex_unlock(&d->lock);
    if (d->has_thread) pthread_join(d->thread, NULL);
    d->has_thread = false;
}

static void destroy(sqlite_store *d) {
    part_writer_destroy(d->writer);
    for (size_t i = 0; i < d->reader_count; i++) db_close(d->readers[i]);
    db_close(d->db);
    if (d->fd >= 0) close(d->fd);
    watermark_close(&d->acknowledged);
    buffer_free(&d->stock.totals);
    buffer_free(&d->projects);
    buffer_free(&d->next_projects);
    depot_end_seal(d);
    pthread_cond_destroy(&d->wake);
    pthread_cond_destroy(&d->checkpointed);
    pthread_cond_destroy(&d->imported);
    mutex_destroy(&d->lock);
    free(d);
}

/* We make the file, so that only its owner can read it. SQLite gives the log the same permissions. */
static bool open_file(sqlite_store *d, error *err) {
    d->fd = open(d->path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (d->fd < 0) return error_errno(err, "open");
    char sql[64];
    snprintf(sql, sizeof sql, "PRAGMA journal_size_limit = %zu", d->config.checkpoint_bytes);
    if (!db_open(d->path.text, true, &d->db, err) || !schema_prepare(d->db, err) || !db_script(d->db, sql, err) ||
        !d->config.disk->sync_dir(d->config.disk, d->dir.text, err) ||
        !db_number(d->db, "SELECT next_seq FROM counters", &d->next_seq, err) ||
        !wal_quota_attach(&d->room.log, d->db, err) || !depot_measure(d, err))
        return false;
    if (d->config.receipts && !receipt_table_load(d->db, d->config.receipts, err))
        log_warn("%s; a request that is sent again may be stored again", err->message);
    depot_watch_log(d);
    watermark_open(&d->acknowledged, d->config.disk, d->dir.text);
    return depot_account_for_rows(d, err);
}

static bool start_thread(sqlite_store *d, error *err) {
    d->downsamples = true;
    errno = pthread_create(&d->thread, NULL, depot_writer_main, d);
    d->has_thread = errno == 0;
    if (!d->has_thread) return error_errno(err, "start a thread");
    pthread_setname_np(d->thread, "writer");
    return true;
}

static bool open_depot(const engine_config *config, engine **out, error *err) {
    if (strlen(config->dir) > FS_DIR_MAX) return error_fail(err, ERR_LIMIT, "the data folder's path is too long");
    sqlite_store *d = calloc(1, sizeof *d);
    if (!d) return error_no_memory(err);
    d->base.ops = &sqlite_engine;
    d->config = *config;
    d->config.checkpoint_bytes = MIN(disk_limit_checkpoint_bytes(config), CHECKPOINT_BYTES_MAX);
    snprintf(d->dir.text, sizeof d->dir.text, "%s", config->dir);
    d->config.dir = d->dir.text;
    /* SQLite would take a path that starts with "file:" for a URI. */
    snprintf(d->path.text, sizeof d->path.text, "%s%s/" SCHEMA_FILE_NAME, config->dir[0] == '/' ? "" : "./",
             config->dir);
    d->queue_end = &d->queue;
    depot_end_seal(d);
    mutex_init(&d->lock);
    pthread_cond_init(&d->wake, NULL);
    pthread_cond_init(&d->checkpointed, NULL);
    pthread_cond_init(&d->imported, NULL);
    d->masking = true;

    bool ok = open_file(d, err) || error_wrap(err, SCHEMA_FILE_NAME);
    if (ok) depot_show(d);
    if (!ok || !start_thread(d, err)) {
        destroy(d);
        return false;
    }
    *out = &d->base;
    return true;
}

static bool close_depot(engine *e, error *err) {
    sqlite_store *d = CONTAINER_OF(e, sqlite_store, base);
    depot_stop_thread(d);
    bool ok = depot_checkpoint(d, true, err);
    destroy(d);
    return ok;
}

static void append(engine *e, engine_write *write) {
    sqlite_store *d = CONTAINER_OF(e, sqlite_store, base);
    write->next = NULL;
    error err;
    if (!disk_limit_admits(&d->config, write, &err)) {
        engine_answer(write, &err);
        return;
    }
    mutex_lock(&d->lock);
    *d->queue_end = write;
    d->queue_end = &write->next;
    mutex_unlock(&d->lock);
    pthread_cond_signal(&d->wake);
}

static void seal(engine *e) {
    sqlite_store *d = CONTAINER_OF(e, sqlite_store, base);
    mutex_lock(&d->lock);
    d->seal_wanted = d->shown.digesting = true;
    pthread_cond_signal(&d->wake);
    mutex_unlock(&d->lock);
}

static bool retain(engine *e, const project_retention *projects, size_t count, error *err) {
    sqlite_store *d = CONTAINER_OF(e, sqlite_store, base);
    buffer list = {0};
    if (!retention_list_copy(projects, count, &list, err)) return false;
    mutex_lock(&d->lock);
    SWAP(d->next_projects, list);
    d->projects_changed = d->shown.digesting = true;
    pthread_cond_signal(&d->wake);
    mutex_unlock(&d->lock);
    buffer_free(&list);
    return true;
}

static void stats(engine *e, engine_stats *out) {
    sqlite_store *d = CONTAINER_OF(e, sqlite_store, base);
    mutex_lock(&d->lock);
    *out = d->shown;
    bool append_fails = d->append_failed_ns && clock_steady_ns() < d->append_failed_ns + APPEND_FAILURE_SHOWN_NS;
    mutex_unlock(&d->lock);
    out->writable = disk_limit_check_min_free(&d->config, &out->problem) && !append_fails;
}

const engine_ops sqlite_engine = {
    .name = "sqlite",
    .open = open_depot,
    .close = close_depot,
    .append = append,
    .seal = seal,
    .retain = retain,
    .import_history = depot_import_history,
    .snapshot = depot_snapshot,
    .check = depot_check,
    .stats = stats,
    .scan_aggregates = depot_scan_aggregates,
    .scan_records = depot_scan_records,
    .scan_exceptions = depot_scan_exceptions,
    .scan_point_counts = depot_scan_point_counts,
    .scan_points = depot_scan_points,
    .run_sql = depot_run_sql,
};
