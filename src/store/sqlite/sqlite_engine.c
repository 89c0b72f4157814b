#include "store/sqlite/sqlite_engine.h"

#include <stdio.h>
#include <stdlib.h>

#include "store/disk_limit.h"
#include "store/retention.h"
#include "store/sqlite/db/schema.h"
#include "store/sqlite/store_internal.h"
#include "store/sqlite/write/snapshot.h"

/* Appends wait during a checkpoint, and reads slow down as the WAL grows. */
#define CHECKPOINT_BYTES_MAX (16 * MIB)

static void destroy(sqlite_store *store) {
    reader_pool_destroy(store->readers);
    sqlite_writer_destroy(store->writer);
    write_queue_destroy(store->queue);
    free(store);
}

static void configure(sqlite_store *store, const engine_config *config) {
    store->config = *config;
    store->config.checkpoint_bytes = MIN(disk_limit_checkpoint_bytes(config), CHECKPOINT_BYTES_MAX);
    snprintf(store->dir.text, sizeof store->dir.text, "%s", config->dir);
    store->config.dir = store->dir.text;
    /* SQLite would take a path that starts with "file:" for a URI. */
    const char *prefix = config->dir[0] == '/' ? "" : "./";
    snprintf(store->path.text, sizeof store->path.text, "%s%s/" SCHEMA_FILE_NAME, prefix, config->dir);
}

static bool start(sqlite_store *store, error *err) {
    store->queue = write_queue_create();
    store->readers = reader_pool_create(store->path.text);
    if (!store->queue || !store->readers) return error_no_memory(err);
    return sqlite_writer_open(&store->config, store->path.text, store->queue, &store->writer, err);
}

static bool open_store(const engine_config *config, engine **out, error *err) {
    if (strlen(config->dir) > FS_DIR_MAX) return error_fail(err, ERR_LIMIT, "the data folder's path is too long");
    sqlite_store *store = calloc(1, sizeof *store);
    if (!store) return error_no_memory(err);
    store->base.ops = &sqlite_engine;
    configure(store, config);
    if (!start(store, err)) {
        destroy(store);
        return false;
    }
    *out = &store->base;
    return true;
}

static bool close_store(engine *e, error *err) {
    sqlite_store *store = sqlite_store_of(e);
    bool ok = sqlite_writer_finish(store->writer, err);
    destroy(store);
    return ok;
}

static void append(engine *e, engine_write *write) {
    sqlite_store *store = sqlite_store_of(e);
    if (disk_limit_admit_or_answer(&store->config, write)) write_queue_append(store->queue, write);
}

static void seal(engine *e) { write_queue_request_seal(sqlite_store_of(e)->queue); }

static bool retain(engine *e, const project_retention *projects, size_t count, error *err) {
    buffer list = {0};
    if (!retention_list_copy(projects, count, &list, err)) return false;
    write_queue_set_projects(sqlite_store_of(e)->queue, list);
    return true;
}

static bool import_history(engine *e, history_import *import) {
    write_queue_import(sqlite_store_of(e)->queue, import);
    return import->ok;
}

static bool take_snapshot(engine *e, engine_snapshot **out, error *err) {
    return sqlite_snapshot_take(sqlite_store_of(e)->writer, out, err);
}

static bool check_store(engine *e, engine_check *check, error *err) {
    return sqlite_writer_check(sqlite_store_of(e)->writer, check, err);
}

static void read_stats(engine *e, engine_stats *out) {
    sqlite_store *store = sqlite_store_of(e);
    write_queue_read_stats(store->queue, out);
    if (!disk_limit_check_min_free(&store->config, &out->problem)) out->writable = false;
}

const engine_ops sqlite_engine = {
    .name = "sqlite",
    .open = open_store,
    .close = close_store,
    .append = append,
    .seal = seal,
    .retain = retain,
    .import_history = import_history,
    .snapshot = take_snapshot,
    .check = check_store,
    .stats = read_stats,
    .scan_blocks = sqlite_scan_blocks,
    .scan_records = sqlite_scan_records,
    .scan_exceptions = sqlite_scan_exceptions,
    .scan_point_counts = sqlite_scan_point_counts,
    .scan_points = sqlite_scan_points,
    .run_sql = sqlite_run_sql,
};
