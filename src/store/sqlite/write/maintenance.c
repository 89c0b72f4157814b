#include "store/sqlite/write/maintenance.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/logger.h"
#include "store/disk_limit.h"
#include "store/retention.h"
#include "store/sqlite/write/checkpoint.h"
#include "store/sqlite/write/compaction.h"
#include "store/sqlite/write/disk_space.h"
#include "store/sqlite/write/masking.h"
#include "store/sqlite/write/purge.h"
#include "store/sqlite/write/repair.h"
#include "store/sqlite/write/retention.h"
#include "store/sqlite/write/stats.h"
#include "store/sqlite/write/transaction.h"
#include "store/sqlite/write/upgrade.h"

#define TURN_NS (20 * MILLISECOND_NS)
#define RETRY_MAX_NS (30 * SECOND_NS)
/* Work that a reader or a snapshot is in the way of is tried again after this long. */
#define BLOCKED_RETRY_NS SECOND_NS
/* The wall clock may jump while we wait for an expiry, so we look at it this often. */
#define EXPIRY_WAIT_MAX_NS HOUR_NS

/* Free pages are soon used again, so they are given back only past both this size and this share of the file. */
#define FREE_BYTES_KEPT (4 * MIB)
#define FREE_SHARES 16
#define SHRINK_STEP_PAGES 256

struct sqlite_maintenance {
    int64_t damaged_part_id; /* The part to repair next, or 0. */
    bool is_shrinking;       /* Once free pages are being given back, that goes on until none is left. */
    /* There may be summaries with unmasked messages, or parts of version 1. A step that fails clears its flag, so that
     * it does not hold up the other work, and the end of the next seal sets it again. */
    bool may_need_masking, may_need_upgrade;
    bool is_short_of_space; /* A turn has found no disk space, so each transaction takes only one step. */
    unsigned failures;
    int64_t retry_ns; /* Nothing runs before this steady time. */
};

struct sqlite_maintenance *sqlite_maintenance_create(void) {
    struct sqlite_maintenance *m = calloc(1, sizeof *m);
    if (m) m->may_need_masking = true;
    return m;
}

void sqlite_maintenance_destroy(struct sqlite_maintenance *m) { free(m); }

/* ---- What is due ---- */

typedef enum {
    STEP_NONE,
    STEP_REPAIR,
    STEP_EXPIRE,
    STEP_EVICT,
    STEP_COMPACT,
    STEP_SHRINK,
    STEP_MASK,
    STEP_UPGRADE,
} step_kind;

static bool should_shrink(const sqlite_writer *w) {
    const sqlite_inventory *inventory = &w->inventory;
    if (inventory->free_bytes == 0) return false;
    if (w->maintenance->is_shrinking || sqlite_compaction_is_sealing(w) || sqlite_purge_is_pending(w)) return true;
    if (inventory->file_bytes > sqlite_disk_space_allowance(w)) return true;
    return inventory->free_bytes > MAX(FREE_BYTES_KEPT, inventory->file_bytes / FREE_SHARES);
}

static step_kind next_step(const sqlite_writer *w) {
    const struct sqlite_maintenance *m = w->maintenance;
    if (m->damaged_part_id) return STEP_REPAIR;
    if (sqlite_retention_expiry_is_due(w)) return STEP_EXPIRE;
    if (sqlite_retention_is_over_limit(w)) return STEP_EVICT;
    if (sqlite_compaction_is_due(w)) return STEP_COMPACT;
    if (should_shrink(w)) return STEP_SHRINK;
    if (m->may_need_masking) return STEP_MASK;
    if (m->may_need_upgrade && !sqlite_compaction_is_sealing(w)) return STEP_UPGRADE;
    return STEP_NONE;
}

static bool has_steps(const sqlite_writer *w) { return next_step(w) != STEP_NONE; }

bool sqlite_maintenance_is_due(const sqlite_writer *w) {
    if (!sqlite_retention_has_projects(w) || clock_steady_ns() < w->maintenance->retry_ns) return false;
    return sqlite_compaction_is_sealing(w) || sqlite_purge_is_pending(w) || has_steps(w);
}

int64_t sqlite_maintenance_next_due_ns(const sqlite_writer *w) {
    if (!sqlite_retention_has_projects(w)) return NEVER_NS;
    int64_t now_ns = clock_steady_ns();
    if (now_ns < w->maintenance->retry_ns) return w->maintenance->retry_ns;
    int64_t seal_ns = sqlite_compaction_next_seal_ns(w);
    int64_t expiry_ns = sqlite_retention_next_expiry_ns(w);
    if (expiry_ns == NEVER_NS) return seal_ns;
    int64_t wait_ns = expiry_ns - retention_now_ns(w->config);
    return MIN(seal_ns, now_ns + MIN(wait_ns, EXPIRY_WAIT_MAX_NS));
}

/* ---- Steps ---- */

static bool repair_step(sqlite_writer *w, error *err) {
    int64_t part_id = w->maintenance->damaged_part_id;
    w->maintenance->damaged_part_id = 0;
    return sqlite_repair_part(w, part_id, err);
}

static bool shrink_step(sqlite_writer *w, error *err) {
    size_t pages = sqlite_disk_space_step_bytes(w) / w->inventory.page_bytes;
    char sql[64];
    snprintf(sql, sizeof sql, "PRAGMA incremental_vacuum(%zu)", CLAMP(pages, 1, SHRINK_STEP_PAGES));
    w->maintenance->is_shrinking = true;
    return db_script(w->db, sql, err);
}

static bool take_step(sqlite_writer *w, error *err) {
    struct sqlite_maintenance *m = w->maintenance;
    assert(db_transaction_of(w->db) == DB_WRITE_TRANSACTION);
    switch (next_step(w)) {
    case STEP_NONE: return true; /* The clock has stepped back, or retention has been held, since we last looked. */
    case STEP_REPAIR: return repair_step(w, err);
    case STEP_EXPIRE: return sqlite_retention_expire_step(w, err);
    case STEP_EVICT: return sqlite_retention_evict_step(w, err);
    case STEP_COMPACT: return sqlite_compaction_step(w, err);
    case STEP_SHRINK: return shrink_step(w, err);
    case STEP_MASK: return sqlite_masking_step(w, &m->may_need_masking, err);
    case STEP_UPGRADE: return sqlite_upgrade_step(w, &m->may_need_upgrade, err);
    }
    UNREACHABLE();
}

static bool take_steps_until(sqlite_writer *w, int64_t until_ns, error *err) {
    do {
        if (!take_step(w, err) || !sqlite_inventory_measure(&w->inventory, w->db, err)) return false;
    } while (has_steps(w) && clock_steady_ns() < until_ns);
    return true;
}

/* Steps share a transaction, since each commit costs a sync. */
static bool commit_steps(sqlite_writer *w, error *err) {
    int64_t until_ns = w->maintenance->is_short_of_space ? 0 : clock_steady_ns() + TURN_NS;
    int64_t expiry_ns = sqlite_retention_next_expiry_ns(w);
    bool ok = sqlite_transaction_begin(w, err) && take_steps_until(w, until_ns, err);
    if (sqlite_transaction_end(w, ok, err)) return true;
    sqlite_retention_set_next_expiry(w, expiry_ns); /* Whatever expired has been rolled back. */
    return false;
}

/* ---- Turns ---- */

static void end_seal(sqlite_writer *w) {
    sqlite_compaction_end_seal(w);
    bool has_space = disk_limit_check_min_free(w->config, &(error){0});
    w->maintenance->may_need_masking = has_space;
    w->maintenance->may_need_upgrade = has_space;
    sqlite_stats_update_forecast(w);
}

static bool continue_purge(sqlite_writer *w, error *err) {
    bool is_blocked = false;
    if (!sqlite_purge_turn(w, &is_blocked, err)) return false;
    if (is_blocked) w->maintenance->retry_ns = clock_steady_ns() + BLOCKED_RETRY_NS;
    return true;
}

static bool take_turn(sqlite_writer *w, error *err) {
    struct sqlite_maintenance *m = w->maintenance;
    sqlite_disk_space_forget_refusal(w);
    if (has_steps(w) && !commit_steps(w, err)) return false;

    bool has_sealed = sqlite_compaction_is_sealing(w) && !has_steps(w);
    bool has_shrunk = m->is_shrinking && w->inventory.free_bytes == 0;
    if (has_sealed || has_shrunk) {
        /* The database file gets shorter only at a checkpoint. */
        if (!sqlite_checkpoint_run(w, CHECKPOINT_TRUNCATE, err)) return false;
    } else if (sqlite_checkpoint_is_due(w)) {
        if (!sqlite_checkpoint_run(w, CHECKPOINT_PASSIVE, err)) return false;
    }
    if (has_shrunk) m->is_shrinking = false;

    if (has_sealed) {
        end_seal(w);
        return true;
    }
    if (sqlite_purge_is_pending(w) && !has_steps(w)) return continue_purge(w, err);
    return true;
}

/* Call this after a turn that found no disk space. It returns true if there may be some for the next turn, so that this
 * one does not count as a failure. */
static bool make_space_for_turn(sqlite_writer *w) {
    struct sqlite_maintenance *m = w->maintenance;
    bool had_all_there_is = m->is_short_of_space && sqlite_checkpoint_wal_bytes(w) == 0;
    m->is_short_of_space = true;
    if (had_all_there_is) return false;
    if (!sqlite_checkpoint_run(w, CHECKPOINT_TRUNCATE, &(error){0})) return false;
    if (sqlite_checkpoint_wal_bytes(w) > 0) m->retry_ns = clock_steady_ns() + BLOCKED_RETRY_NS;
    return true;
}

static void count_success(sqlite_writer *w) {
    struct sqlite_maintenance *m = w->maintenance;
    if (m->failures > 1) log_info("maintenance works again");
    m->failures = 0;
    if (!has_steps(w)) m->is_short_of_space = false;
}

/* The first retry is at once, and is not logged, since a damaged part that was in the way is repaired then. */
static void count_failure(struct sqlite_maintenance *m, const error *failure) {
    int64_t wait_ns = MIN(m->failures * SECOND_NS, RETRY_MAX_NS);
    m->failures++;
    if (m->failures == 2) log_error("maintenance fails, and will be tried again: %s", failure->message);
    m->retry_ns = clock_steady_ns() + wait_ns;
}

void sqlite_maintenance_run(sqlite_writer *w, int64_t allowed_ns) {
    assert(db_transaction_of(w->db) == DB_NO_TRANSACTION);
    int64_t until_ns = clock_steady_ns() + allowed_ns;
    while (sqlite_maintenance_is_due(w)) {
        error err;
        if (take_turn(w, &err)) {
            count_success(w);
            if (clock_steady_ns() >= until_ns) return;
            continue;
        }
        if (sqlite_disk_space_was_refused(w) && make_space_for_turn(w)) continue;
        count_failure(w->maintenance, &err);
        return;
    }
}

bool sqlite_maintenance_free_space(sqlite_writer *w) {
    if (sqlite_disk_space_has_request(w) && w->inventory.free_bytes > 0) w->maintenance->is_shrinking = true;
    while ((sqlite_retention_is_over_limit(w) || should_shrink(w)) && sqlite_maintenance_is_due(w))
        sqlite_maintenance_run(w, 0);
    if (!sqlite_checkpoint_run(w, CHECKPOINT_TRUNCATE, &(error){0})) return false;
    return sqlite_checkpoint_wal_bytes(w) == 0 && !sqlite_retention_is_over_limit(w);
}

unsigned sqlite_maintenance_failures(const sqlite_writer *w) { return w->maintenance->failures; }

void sqlite_maintenance_retry_now(sqlite_writer *w) { w->maintenance->retry_ns = 0; }

void sqlite_maintenance_schedule_repair(sqlite_writer *w, int64_t part_id) {
    assert(!sqlite_maintenance_has_repair(w));
    w->maintenance->damaged_part_id = part_id;
}

bool sqlite_maintenance_has_repair(const sqlite_writer *w) { return w->maintenance->damaged_part_id != 0; }
