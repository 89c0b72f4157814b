#include "store/sqlite/write/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/logger.h"
#include "store/sqlite/db/receipt_table.h"
#include "store/sqlite/db/schema.h"
#include "store/sqlite/write/append.h"
#include "store/sqlite/write/checkpoint.h"
#include "store/sqlite/write/compaction.h"
#include "store/sqlite/write/disk_space.h"
#include "store/sqlite/write/history.h"
#include "store/sqlite/write/maintenance.h"
#include "store/sqlite/write/purge.h"
#include "store/sqlite/write/repair.h"
#include "store/sqlite/write/retention.h"
#include "store/sqlite/write/stats.h"

/* A backlog goes in several commits, so that its first senders are answered, and their memory freed, early. */
#define COMMIT_BYTES_MAX (32 * MIB)
/* After a commit, maintenance may take this many times as long as that did, so that it keeps up under any load. */
#define MAINTENANCE_TIME_FACTOR 3
/* With nothing to do for this long, the writer gives its memory back to the system. */
#define IDLE_NS (2 * SECOND_NS)

/* ---- The thread ---- */

static void serve_import(sqlite_writer *w) {
    history_import *import = write_queue_peek_import(w->queue);
    if (!import) return;
    bool ok = sqlite_history_store(w, import, &import->problem);
    sqlite_stats_publish(w); /* The statistics count the page by the time that its sender is answered. */
    write_queue_finish_import(w->queue, ok);
}

static void apply_requests(sqlite_writer *w) {
    write_requests requests = write_queue_take_requests(w->queue, !sqlite_maintenance_has_repair(w));
    if (requests.has_projects) {
        sqlite_retention_set_projects(w, requests.projects);
        sqlite_purge_cancel(w); /* Expiry plans it again, for any project that has been deleted since as well. */
        sqlite_disk_space_measure(w);
    }
    if (requests.wants_seal) sqlite_maintenance_retry_now(w);
    if (requests.wants_seal || clock_steady_ns() >= sqlite_compaction_next_seal_ns(w)) sqlite_compaction_start_seal(w);
    if (requests.damaged_part_id) sqlite_maintenance_schedule_repair(w, requests.damaged_part_id);
}

static void release_memory(sqlite_writer *w) {
    part_writer_destroy(w->part_writer);
    w->part_writer = NULL;
    db_release_memory(w->db);
    heap_give_back();
}

static void *run_thread(void *context) {
    sqlite_writer *w = context;
    w->owner = pthread_self();
    int64_t release_at_ns = NEVER_NS;
    sqlite_stats_update_forecast(w);
    while (!write_queue_is_drained(w->queue)) {
        assert(db_transaction_of(w->db) == DB_NO_TRANSACTION);
        serve_import(w);
        apply_requests(w);
        sqlite_stats_publish(w);

        engine_write *writes =
            write_queue_take_writes(w->queue, MIN(COMMIT_BYTES_MAX, sqlite_disk_space_step_bytes(w)));
        int64_t began_ns = clock_steady_ns();
        if (writes || sqlite_maintenance_is_due(w)) {
            if (writes) sqlite_append_commit(w, writes);
            sqlite_maintenance_run(w, MAINTENANCE_TIME_FACTOR * (clock_steady_ns() - began_ns));
            release_at_ns = clock_steady_ns() + IDLE_NS;
        } else if (began_ns >= release_at_ns) {
            release_memory(w);
            release_at_ns = NEVER_NS;
        } else {
            int64_t maintenance_ns = sqlite_maintenance_next_due_ns(w);
            write_queue_wait(w->queue, MIN(release_at_ns, maintenance_ns));
        }
    }
    return NULL;
}

static bool start_thread(sqlite_writer *w, error *err) {
    errno = pthread_create(&w->thread, NULL, run_thread, w);
    if (errno) return error_errno(err, "start a thread");
    w->has_thread = true;
    pthread_setname_np(w->thread, "writer");
    return true;
}

/* Lets the thread answer the queued writes and end. The calling thread then owns the writer. */
static void stop_thread(sqlite_writer *w) {
    write_queue_stop(w->queue);
    if (w->has_thread) pthread_join(w->thread, NULL);
    w->has_thread = false;
    w->owner = pthread_self();
}

/* ---- Opening and closing ---- */

static bool create_modules(sqlite_writer *w, error *err) {
    w->checkpointer = sqlite_checkpoint_create();
    w->appender = sqlite_append_create();
    w->compaction = sqlite_compaction_create();
    w->disk_space = sqlite_disk_space_create(w->config);
    w->maintenance = sqlite_maintenance_create();
    w->purge = sqlite_purge_create();
    w->retention = sqlite_retention_create();
    w->stats = sqlite_stats_create();
    if (!w->checkpointer || !w->appender || !w->compaction || !w->disk_space || !w->maintenance || !w->purge ||
        !w->retention || !w->stats)
        return error_no_memory(err);
    return true;
}

static bool connect_to_file(sqlite_writer *w, error *err) {
    const engine_config *config = w->config;
    /* We create the file, so that only its owner can read it. SQLite gives the WAL the same permissions. */
    w->fd = open(w->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (w->fd < 0) return error_errno(err, "open");
    if (!db_open(w->path, DB_READ_WRITE, &w->db, err) || !schema_prepare(w->db, err)) return false;
    char sql[64];
    snprintf(sql, sizeof sql, "PRAGMA journal_size_limit = %zu", config->checkpoint_bytes);
    return db_script(w->db, sql, err) && config->disk->sync_dir(config->disk, config->dir, err);
}

static bool open_database(sqlite_writer *w, error *err) {
    if (!connect_to_file(w, err) || !sqlite_append_load_sequence(w, err)) return false;
    if (!sqlite_disk_space_attach(w, err) || !sqlite_inventory_measure(&w->inventory, w->db, err)) return false;
    if (w->config->receipts && !receipt_table_load(w->db, w->config->receipts, err))
        log_warn("%s; a request that is sent again may be stored again", err->message);
    sqlite_checkpoint_attach(w);
    return sqlite_append_check_watermark(w, err);
}

static bool open_writer(sqlite_writer *w, error *err) {
    if (!create_modules(w, err)) return false;
    if (!open_database(w, err)) return error_wrap(err, SCHEMA_FILE_NAME);
    sqlite_stats_publish(w);
    return start_thread(w, err);
}

bool sqlite_writer_open(const engine_config *config, const char *path, write_queue *queue, sqlite_writer **out,
                        error *err) {
    sqlite_writer *w = malloc(sizeof *w);
    if (!w) return error_no_memory(err);
    *w = (sqlite_writer){.config = config, .path = path, .fd = -1, .queue = queue, .owner = pthread_self()};
    if (!open_writer(w, err)) {
        sqlite_writer_destroy(w);
        return false;
    }
    *out = w;
    return true;
}

bool sqlite_writer_finish(sqlite_writer *w, error *err) {
    stop_thread(w);
    return sqlite_checkpoint_run(w, CHECKPOINT_TRUNCATE, err);
}

void sqlite_writer_destroy(sqlite_writer *w) {
    if (!w) return;
    assert(!w->has_thread);
    part_writer_destroy(w->part_writer);
    db_close(w->db); /* Until this returns, the connection may write through the quota that `disk_space` holds. */
    if (w->fd >= 0) close(w->fd);
    sqlite_inventory_free(&w->inventory);
    sqlite_checkpoint_destroy(w->checkpointer);
    sqlite_append_destroy(w->appender);
    sqlite_compaction_destroy(w->compaction);
    sqlite_disk_space_destroy(w->disk_space);
    sqlite_maintenance_destroy(w->maintenance);
    sqlite_purge_destroy(w->purge);
    sqlite_retention_destroy(w->retention);
    sqlite_stats_destroy(w->stats);
    free(w);
}

bool sqlite_writer_check(sqlite_writer *w, engine_check *check, error *err) {
    stop_thread(w);
    sqlite_disk_space_lift_limit(w);
    return sqlite_repair_check_all(w, check, err);
}
