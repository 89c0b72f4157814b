/* The one thread that writes. Whatever arrives during one commit shares the next. */
#include <stdio.h>
#include <time.h>

#include "base/heap.h"
#include "base/logger.h"
#include "base/units.h"
#include "store/disk_limit.h"
#include "store/sqlite/db/schema.h"
#include "store/sqlite/write/writer_internal.h"

/* A backlog goes in several commits, so that its first senders are answered, and their memory freed, early. */
#define GROUP_BYTES_MAX (32 * MIB)
/* After each commit, upkeep may take some times as long as that did, so that it keeps up under any load. */
#define UPKEEP_SHARES 3
#define UPKEEP_TURN_NS (20 * MILLISECOND_NS)
#define RETRY_MAX_NS (30 * SECOND_NS)
/* With nothing to do for this long, memory goes back to the system. */
#define REST_NS (2 * SECOND_NS)
/* The wall clock may jump while we wait for an expiry. */
#define WAIT_MAX_NS HOUR_NS
#define FORECAST_EVERY_NS MINUTE_NS

/* Free pages are soon used again, so they are given back only past both this size and this share of the file. */
#define FREE_BYTES_KEPT (4 * MIB)
#define FREE_SHARES 16
#define SHRINK_STEP_PAGES 256
/* Readers that overlap would let the log grow for ever. At this many times its usual size we wait for them. */
#define PATIENT_LOG_SIZES 4

/* ---- The write-ahead log ---- */

static int on_commit(void *context, sqlite3 *handle, const char *name, int frames) {
    (void)handle, (void)name;
    sqlite_store *d = context;
    d->log_bytes = SCHEMA_WAL_HEADER_BYTES + (size_t)frames * (SCHEMA_FRAME_HEADER_BYTES + d->stock.page_bytes);
    return SQLITE_OK;
}

static void plan_checkpoint(sqlite_store *d, bool was_patient) {
    d->checkpoint_at = d->log_bytes + d->config.checkpoint_bytes;
    if (was_patient || d->log_bytes == 0) d->patient_at = d->log_bytes + PATIENT_LOG_SIZES * d->config.checkpoint_bytes;
}

void depot_watch_log(sqlite_store *d) {
    fs_path path;
    sqlite3_wal_hook(d->db->handle, on_commit, d);
    plan_checkpoint(d, false);
    fs_file_size(fs_join(&path, d->dir.text, SCHEMA_WAL_NAME), &d->log_bytes, &(error){0});
    /* On a full disk it fails, and we go on with the log as it is. */
    depot_checkpoint(d, true, &(error){0});
}

bool depot_take_file(sqlite_store *d) {
    mutex_lock(&d->lock);
    bool taken = d->checkpointing = d->snapshots == 0;
    mutex_unlock(&d->lock);
    return taken;
}

void depot_release_file(sqlite_store *d) {
    mutex_lock(&d->lock);
    d->checkpointing = false;
    d->shown.wal_bytes = d->log_bytes;
    pthread_cond_broadcast(&d->checkpointed);
    mutex_unlock(&d->lock);
}

bool depot_checkpoint(sqlite_store *d, bool empties, error *err) {
    bool may = depot_take_file(d);
    bool patient = empties || d->log_bytes >= d->patient_at, ok = true;
    if (may) {
        int frames = -1, moved = -1, mode = patient ? SQLITE_CHECKPOINT_TRUNCATE : SQLITE_CHECKPOINT_PASSIVE;
        int status = sqlite3_wal_checkpoint_v2(d->db->handle, "main", mode, &frames, &moved);
        ok = status == SQLITE_OK || status == SQLITE_BUSY || db_fail(d->db, err);
        if (ok && frames >= 0 && moved == frames) d->log_bytes = 0;
    }
    plan_checkpoint(d, patient && may);
    depot_measure_room(d);
    if (d->log_bytes == 0 && d->unsealed_rows) {
        log_debug("sealed %zu rows", (size_t)d->unsealed_rows);
        d->unsealed_rows = 0;
    }
    depot_release_file(d);
    return ok || error_wrap(err, "checkpoint");
}

/* ---- Transactions ---- */

bool depot_measure(sqlite_store *d, error *err) {
    int64_t page_bytes, pages, free_pages, losses;
    if (!db_number(d->db, "PRAGMA page_size", &page_bytes, err) ||
        !db_number(d->db, "PRAGMA page_count", &pages, err) ||
        !db_number(d->db, "PRAGMA freelist_count", &free_pages, err))
        return false;
    db_query q = DB_QUERY(d->db, "SELECT count(*) FROM gaps WHERE cause = ?", GAP_DAMAGE);
    losses = db_next(&q) ? db_int(&q, 0) : 0;
    if (!db_end(&q, true, err)) return false;

    inventory next = {.page_bytes = (size_t)page_bytes,
                      .file_bytes = (size_t)(pages * page_bytes),
                      .free_bytes = (size_t)(free_pages * page_bytes),
                      .losses = (size_t)losses};
    q = DB_QUERY(d->db,
                 "SELECT * FROM totals WHERE part_count > 0 AND signal BETWEEN 0 AND ? AND holds BETWEEN 0 AND ?",
                 SIGNAL_COUNT - 1, PART_CONTENT_COUNT - 1);
    while (db_next(&q)) {
        part_totals h = {db_int(&q, 0), db_int(&q, 1), db_int(&q, 2), db_int(&q, 3), db_int(&q, 4), db_int(&q, 5)};
        next.content_bytes[h.content] += (size_t)h.bytes;
        BUFFER_PUSH(&next.totals, h);
    }
    bool ok = db_end(&q, buffer_ok(&next.totals, err), err);
    if (ok) SWAP(d->stock, next);
    buffer_free(&next.totals);
    return ok;
}

bool depot_begin(sqlite_store *d, error *err) {
    d->room.log.refused = false;
    d->room.log.max_bytes = SIZE_MAX;
    return depot_bound_log(d, err) && db_run(db_query_start(d->db, "BEGIN IMMEDIATE", NULL, 0), err) &&
           (d->writer || part_writer_create(d->db, d->config.apdex_ns, &d->writer, err));
}

bool depot_end(sqlite_store *d, bool ok, error *err) {
    if (ok && depot_measure(d, err) && depot_bound_log(d, err) && db_run(db_query_start(d->db, "COMMIT", NULL, 0), err))
        return true;
    db_rollback(d->db);
    depot_measure(d, &(error){0});
    if (d->room.log.refused) return disk_limit_fail_full(&d->config, err);
    return false;
}

/* ---- Upkeep ---- */

static bool should_shrink(const sqlite_store *d) {
    const inventory *s = &d->stock;
    return s->free_bytes && (d->shrinking || d->sealing || d->purge_page || s->file_bytes > depot_allowance(d) ||
                             s->free_bytes > MAX(FREE_BYTES_KEPT, s->file_bytes / FREE_SHARES));
}

static bool expiry_is_due(const sqlite_store *d) { return retention_now_ns(&d->config) >= d->expiry_ns; }

static bool has_steps(const sqlite_store *d) {
    return d->repairing || expiry_is_due(d) || depot_is_over_limit(d) || d->due.len || should_shrink(d) || d->masking ||
           (d->renewing && !d->sealing);
}

static bool upkeep_is_due(const sqlite_store *d) {
    return d->has_projects && clock_steady_ns() >= d->retry_ns && (d->sealing || d->purge_page || has_steps(d));
}

static bool shrink_step(sqlite_store *d, error *err) {
    size_t pages = depot_step_bytes(d) / d->stock.page_bytes;
    char sql[64];
    snprintf(sql, sizeof sql, "PRAGMA incremental_vacuum(%zu)", CLAMP(pages, 1, SHRINK_STEP_PAGES));
    d->shrinking = true;
    return db_script(d->db, sql, err);
}

static bool take_step(sqlite_store *d, error *err) {
    if (d->repairing) {
        int64_t part_id = d->repairing;
        d->repairing = 0;
        return depot_repair_step(d, part_id, err);
    }
    if (expiry_is_due(d)) return depot_expire_step(d, err);
    if (depot_is_over_limit(d)) return depot_evict_step(d, err);
    if (d->due.len) return depot_merge_step(d, err);
    if (!should_shrink(d)) return (d->masking ? depot_mask_step : depot_renew_step)(d, err);
    return shrink_step(d, err);
}

/* Steps share a transaction, since each commit costs a sync. */
static bool take_steps(sqlite_store *d, error *err) {
    int64_t until_ns = d->room.is_cramped ? 0 : clock_steady_ns() + UPKEEP_TURN_NS;
    int64_t expiry_ns = d->expiry_ns;
    bool ok = depot_begin(d, err);
    do {
        ok = ok && take_step(d, err) && depot_measure(d, err);
    } while (ok && has_steps(d) && clock_steady_ns() < until_ns);
    if (depot_end(d, ok, err)) return true;
    d->expiry_ns = expiry_ns; /* Whatever expired has been rolled back. */
    return false;
}

static void forecast(sqlite_store *d) {
    engine_stats next = {0};
    d->forecast_ns = clock_steady_ns() + FORECAST_EVERY_NS;
    if (!depot_forecast(d, &next, &(error){0})) return;
    mutex_lock(&d->lock);
    d->shown.bytes_per_day = next.bytes_per_day;
    d->shown.settled_bytes = next.settled_bytes;
    mutex_unlock(&d->lock);
}

static bool upkeep_turn(sqlite_store *d, error *err) {
    d->room.log.refused = false;
    if (has_steps(d) && !take_steps(d, err)) return false;
    bool sealed = d->sealing && !has_steps(d), shrunk = d->shrinking && d->stock.free_bytes == 0;
    /* The file gets shorter only at a checkpoint. */
    if ((sealed || shrunk || d->log_bytes >= d->checkpoint_at) && !depot_checkpoint(d, sealed || shrunk, err))
        return false;
    if (shrunk) d->shrinking = false;
    if (!sealed) return !d->purge_page || has_steps(d) || depot_purge_turn(d, err);
    depot_end_seal(d);
    d->renewing = disk_limit_check_min_free(&d->config, &(error){0});
    d->masking = d->renewing;
    forecast(d);
    return true;
}

/* After a turn that found no room. True if there may be some for the next, so that this one counts as no failure. */
static bool make_room_for_upkeep(sqlite_store *d) {
    bool had_all = d->room.is_cramped && d->log_bytes == 0;
    d->room.is_cramped = true;
    if (had_all || !depot_checkpoint(d, true, &(error){0})) return false;
    if (d->log_bytes) d->retry_ns = clock_steady_ns() + SECOND_NS; /* A reader or a snapshot is in the way. */
    return true;
}

static void keep_up(sqlite_store *d, int64_t allowed_ns) {
    error err;
    for (int64_t until_ns = clock_steady_ns() + allowed_ns; upkeep_is_due(d);) {
        if (upkeep_turn(d, &err)) {
            if (d->failures > 1) log_info("upkeep works again");
            d->failures = 0;
            if (!has_steps(d)) d->room.is_cramped = false;
            if (clock_steady_ns() < until_ns) continue;
            return;
        }
        if (d->room.log.refused && make_room_for_upkeep(d)) continue;
        /* The first retry is at once, since a damaged part that was in the way is repaired then. */
        int64_t wait_ns = MIN(d->failures * SECOND_NS, RETRY_MAX_NS);
        if (++d->failures == 2) log_error("upkeep fails, and will be tried again: %s", err.message);
        d->retry_ns = clock_steady_ns() + wait_ns;
        return;
    }
}

/* ---- The thread ---- */

void depot_show(sqlite_store *d) {
    engine_stats *out = &d->shown;
    memset(out->rows, 0, sizeof out->rows);
    out->segments = 0;
    for (size_t i = 0; i < depot_holding_count(d); i++) {
        part_totals h = depot_holding(d, i);
        if (h.content != PART_SUMMARY) out->rows[h.signal] += (uint64_t)h.rows;
        out->segments += (size_t)h.parts;
    }
    out->unsealed_rows = d->unsealed_rows;
    out->db_bytes = d->stock.file_bytes;
    out->wal_bytes = d->log_bytes;
    out->kept_bytes = d->stock.content_bytes[PART_KEPT_ROWS];
    out->summary_bytes = d->stock.content_bytes[PART_SUMMARY];
    out->losses = d->stock.losses;
    out->allowance_bytes = depot_allowance(d);
    out->digesting = d->seal_wanted || d->projects_changed || d->suspect || d->purge_page || upkeep_is_due(d);
}

/* Evicts and shrinks as far as is due, and empties the log. False if that cannot be done now. */
static bool make_room(sqlite_store *d) {
    d->shrinking |= d->room.wanted_bytes && d->stock.free_bytes;
    while ((depot_is_over_limit(d) || should_shrink(d)) && upkeep_is_due(d)) keep_up(d, 0);
    return depot_checkpoint(d, true, &(error){0}) && d->log_bytes == 0 && !depot_is_over_limit(d);
}

/* Once one group has waited in vain, those behind it do not wait again. */
static bool await_room(sqlite_store *d) {
    int64_t deadline_ns = d->append_failed_ns ? 0 : clock_steady_ns() + DISK_LIMIT_WAIT_NS;
    while (!make_room(d)) {
        if (clock_steady_ns() >= deadline_ns) return false;
        nanosleep(&(struct timespec){.tv_nsec = DISK_LIMIT_POLL_NS}, NULL);
    }
    return true;
}

static bool store_within_limit(sqlite_store *d, engine_write *group, error *err) {
    for (bool had_all = false;; had_all = true) {
        d->room.is_appending = true;
        bool ok = depot_store(d, group, err);
        d->room.is_appending = false;
        if (ok) return true;
        err->kind = ERR_IO;
        if (!d->room.log.refused) return false;
        if (had_all && !depot_ask_for_more_room(d)) return disk_limit_fail_too_large(&d->config, err);
        if (!await_room(d)) return false;
    }
}

static void commit(sqlite_store *d, engine_write *group) {
    error err;
    bool ok = disk_limit_check_min_free(&d->config, &err) && store_within_limit(d, group, &err);
    d->room.wanted_bytes = 0;
    if (!ok && err.kind == ERR_LIMIT) { /* The request's own fault. */
        engine_answer(group, &err);
        return;
    }
    if (!ok && !d->append_failed_ns) log_error("cannot store: %s; senders get 503 until it works again", err.message);
    if (ok && d->append_failed_ns) log_info("storing works again");
    if (!ok) err.kind = ERR_IO;

    mutex_lock(&d->lock);
    d->append_failed_ns = ok ? 0 : clock_steady_ns();
    if (!ok) d->shown.problem = err;
    for (const engine_write *w = group; w && !ok; w = w->next) d->shown.insert_failures++;
    depot_show(d);
    mutex_unlock(&d->lock);
    engine_answer(group, ok ? NULL : &err);
    /* After a failure too: what the log has used may be all the room that there is. */
    if (d->log_bytes >= d->checkpoint_at || (!ok && d->log_bytes)) depot_checkpoint(d, false, &(error){0});
    if (clock_steady_ns() >= d->forecast_ns) forecast(d);
}

/* The lock is held, for this and the next two. */
static engine_write *take_group(sqlite_store *d) {
    engine_write *group = d->queue, **end = &group;
    size_t max_bytes = MIN(GROUP_BYTES_MAX, depot_step_bytes(d));
    for (size_t bytes = 0; *end; end = &(*end)->next) {
        bytes += batch_bytes((*end)->rows);
        if (bytes > max_bytes && end != &group) break; /* A large one goes alone, since it may be refused for that. */
    }
    d->queue = *end;
    if (!d->queue) d->queue_end = &d->queue;
    *end = NULL;
    return group;
}

static void take_orders(sqlite_store *d) {
    if (d->projects_changed) {
        SWAP(d->projects, d->next_projects);
        d->has_projects = true;
        d->purge_page = 0; /* Expiry plans it anew, for any project that has been deleted since. */
        depot_measure_room(d);
        d->expiry_ns = 0;
    }
    if (d->seal_wanted) d->retry_ns = 0;
    if (d->seal_wanted || clock_steady_ns() >= d->seal_ns) depot_start_seal(d);
    if (!d->repairing) SWAP(d->repairing, d->suspect);
    d->projects_changed = d->seal_wanted = false;
}

static int64_t next_work_ns(const sqlite_store *d) {
    if (!d->has_projects) return NEVER_NS;
    int64_t now_ns = clock_steady_ns();
    if (now_ns < d->retry_ns) return d->retry_ns;
    if (d->expiry_ns == NEVER_NS) return d->seal_ns;
    return MIN(d->seal_ns, now_ns + MIN(d->expiry_ns - retention_now_ns(&d->config), WAIT_MAX_NS));
}

static void rest(sqlite_store *d) {
    part_writer_destroy(d->writer);
    d->writer = NULL;
    sqlite3_db_release_memory(d->db->handle);
    heap_give_back();
}

void *depot_writer_main(void *context) {
    sqlite_store *d = context;
    int64_t rest_ns = NEVER_NS;
    forecast(d);
    mutex_lock(&d->lock);
    while (d->downsamples || d->queue) {
        if (d->import) depot_serve_import(d);
        take_orders(d);
        depot_show(d);
        engine_write *group = take_group(d);
        int64_t began_ns = clock_steady_ns();
        bool works = group || upkeep_is_due(d);
        if (!works && began_ns < rest_ns) {
            mutex_wait_until(&d->lock, &d->wake, MIN(rest_ns, next_work_ns(d)));
            continue;
        }
        mutex_unlock(&d->lock);

        if (group) commit(d, group);
        if (works) keep_up(d, UPKEEP_SHARES * (clock_steady_ns() - began_ns));
        if (!works) rest(d);
        rest_ns = works ? clock_steady_ns() + REST_NS : NEVER_NS;
        mutex_lock(&d->lock);
    }
    mutex_unlock(&d->lock);
    return NULL;
}
