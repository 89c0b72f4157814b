#include "store/native/native_engine.h"

#include <stdio.h>
#include <stdlib.h>

#include "store/native/change.h"
#include "store/native/committer.h"
#include "store/native/forecast.h"
#include "store/native/recovery.h"
#include "store/native/repair.h"
#include "store/native/scans.h"
#include "store/native/seal.h"
#include "store/native/sealer.h"
#include "store/native/snapshot.h"
#include "store/native/sql.h"

/* The WAL is dropped a file at a time, so a file is a quarter of the size that forces a seal, or else this. */
#define WAL_FILE_MAX_BYTES (64 * MIB)

/* ---- Opening and closing ---- */

static void create_writer(native_store *s) {
    size_t seal_bytes = s->config.seal_memory_bytes;
    s->writer =
        segment_writer_create((segment_writer_options){.dir = &s->segment_dir,
                                                       .row_group_bytes = CLAMP(seal_bytes / 8, 4 * MIB, 32 * MIB),
                                                       .apdex_ns = s->config.apdex_ns});
    /* The last third is for a row group and the index. */
    s->compactor = (compactor){.writer = s->writer, .memory_bytes = seal_bytes / 3 * 2};
}

/* Creates each module after those that it borrows. Returns false if there is no memory. */
static bool create_modules(native_store *s) {
    const engine_config *config = &s->config;
    create_writer(s);
    s->wal = wal_create(config->disk, config->dir, MIN(config->checkpoint_bytes / 4, WAL_FILE_MAX_BYTES));
    s->head = head_create(&s->lock);
    s->segments = segment_set_create(&s->lock);
    s->projects = project_list_create(config, &s->lock);
    s->space = disk_space_create(config, &s->lock, s->wal, s->segments);
    s->schedule = schedule_create((schedule_inputs){.config = config,
                                                    .lock = &s->lock,
                                                    .wal = s->wal,
                                                    .head = s->head,
                                                    .projects = s->projects,
                                                    .space = s->space,
                                                    .writer_memory_bytes = s->compactor.memory_bytes});
    s->change = change_create(s);
    s->committer = committer_create(s);
    s->sealer = sealer_create(s);
    return s->writer && s->wal && s->head && s->segments && s->projects && s->space && s->schedule && s->change &&
           s->committer && s->sealer;
}

/* The threads do not run. Segments go before the disk through which they are removed. */
static void destroy(native_store *s) {
    sealer_destroy(s->sealer);
    committer_destroy(s->committer);
    change_destroy(s->change);
    schedule_destroy(s->schedule);
    project_list_destroy(s->projects);
    head_destroy(s->head);
    segment_set_destroy(s->segments);
    segment_writer_destroy(s->writer);
    wal_destroy(s->wal);
    watermark_close(&s->acknowledged);
    disk_space_destroy(s->space);
    mutex_destroy(&s->lock.mutex);
    free(s);
}

static void on_memory_wait(void *store) {
    native_store *s = store;
    store_lock_acquire(&s->lock);
    schedule_request_memory(s->schedule);
    store_lock_release(&s->lock);
}

static bool start_threads(native_store *s, error *err) {
    if (!committer_start(s->committer, err)) return false;
    if (!sealer_start(s->sealer, err)) {
        committer_stop(s->committer);
        return false;
    }
    budget_on_wait(s->config.row_memory, on_memory_wait, s);
    return true;
}

/* The committer goes first, since its last writes may need the sealer to free disk space. Afterwards the calling thread
 * is the sealer. */
static void stop_threads(native_store *s) {
    committer_stop(s->committer);
    sealer_stop(s->sealer);
    budget_on_wait(s->config.row_memory, NULL, NULL);
}

static bool start(native_store *s, error *err) {
    if (!create_modules(s)) return error_no_memory(err);
    return recovery_run(s, err) && start_threads(s, err);
}

static bool open_store(const engine_config *config, engine **out, error *err) {
    if (strlen(config->dir) > FS_DIR_MAX) return error_fail(err, ERR_LIMIT, "the data folder's path is too long");
    native_store *s = calloc(1, sizeof *s);
    if (!s) return error_no_memory(err);
    s->base.ops = &native_engine;
    snprintf(s->dir.text, sizeof s->dir.text, "%s", config->dir);
    s->config = *config;
    s->config.dir = s->dir.text;
    s->config.checkpoint_bytes = disk_limit_checkpoint_bytes(config);
    mutex_init(&s->lock.mutex);
    store_lock_become_sealer(&s->lock);
    if (!start(s, err)) {
        destroy(s);
        return false;
    }
    *out = &s->base;
    return true;
}

static bool close_store(engine *e, error *err) {
    native_store *s = native_store_of(e);
    stop_threads(s);
    bool ok = seal_all(s, err);
    if (disk_space_was_refused(s->space)) ok = true; /* Rows that the disk limit keeps out are as safe in the WAL. */
    destroy(s);
    return ok;
}

/* ---- The other operations of engine_ops ---- */

static void append(engine *e, engine_write *write) {
    native_store *s = native_store_of(e);
    if (disk_limit_admit_or_answer(&s->config, write)) committer_submit(s->committer, write);
}

static void seal(engine *e) {
    native_store *s = native_store_of(e);
    store_lock_acquire(&s->lock);
    schedule_request_seal(s->schedule, head_end_seq(s->head));
    schedule_cancel_delays(s->schedule);
    if (!schedule_upgrades_are_allowed(s->schedule)) { /* This counts as the first seal, even if the head is empty. */
        schedule_allow_upgrades(s->schedule);
        schedule_request_maintenance(s->schedule);
    }
    store_lock_release(&s->lock);
}

static bool retain(engine *e, const project_retention *projects, size_t count, error *err) {
    native_store *s = native_store_of(e);
    buffer list = {0};
    if (!retention_list_copy(projects, count, &list, err)) return false;
    store_lock_acquire(&s->lock);
    project_list_propose(s->projects, &list);
    schedule_request_maintenance(s->schedule);
    store_lock_release(&s->lock);
    buffer_free(&list);
    return true;
}

static bool import_history(engine *e, history_import *asked) {
    return sealer_import_history(native_store_of(e)->sealer, asked);
}

static bool check(engine *e, engine_check *asked, error *err) {
    native_store *s = native_store_of(e);
    stop_threads(s);
    return repair_check_all(s, asked, err);
}

static void count_stored(const native_store *s, engine_stats *out) {
    const segment_totals *sealed = segment_set_totals(s->segments);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++)
        out->rows[signal] = sealed->rows[signal] + head_list_of(s->head, signal).rows;
    out->unsealed_rows = head_rows(s->head);
    out->segments = sealed->segments;
    out->db_bytes = sealed->bytes;
    out->kept_bytes = sealed->usage.kept_bytes;
    out->summary_bytes = sealed->usage.summary_bytes;
    out->losses = sealed->losses;
    out->wal_bytes = wal_bytes(s->wal);
}

static void stats(engine *e, engine_stats *out) {
    native_store *s = native_store_of(e);
    *out = (engine_stats){0};
    out->writable = disk_limit_check_min_free(&s->config, &out->problem);
    budget *row_memory = s->config.row_memory;
    bool memory_is_nearly_full = budget_used(row_memory) > row_memory->limit / 4 * 3;

    store_lock_acquire(&s->lock);
    count_stored(s, out);
    forecast_fill(s, out);
    out->insert_failures = committer_failed_writes(s->committer);
    out->digesting = sealer_has_work(s->sealer);
    /* Seals that fail keep nobody from writing until the head is about to fill. */
    const error *failure = committer_recent_failure(s->committer);
    if (!failure && memory_is_nearly_full) failure = sealer_blocking_failure(s->sealer);
    if (failure && out->writable) {
        out->writable = false;
        out->problem = *failure;
    }
    store_lock_release(&s->lock);
}

const engine_ops native_engine = {
    .name = "duckdb",
    .open = open_store,
    .close = close_store,
    .append = append,
    .seal = seal,
    .retain = retain,
    .import_history = import_history,
    .snapshot = native_snapshot,
    .check = check,
    .stats = stats,
    .scan_blocks = native_scan_blocks,
    .scan_records = native_scan_records,
    .scan_exceptions = native_scan_exceptions,
    .scan_point_counts = native_scan_point_counts,
    .scan_points = native_scan_points,
    .run_sql = native_run_sql,
};
