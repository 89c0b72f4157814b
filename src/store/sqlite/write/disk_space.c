#include "store/sqlite/write/disk_space.h"

#include <stdlib.h>

#include "store/disk_limit.h"
#include "store/sqlite/db/schema.h"
#include "store/sqlite/db/wal_quota.h"

/* This is enough for the WAL between two checkpoints, and for the largest commit in both files. */
#define WORKING_MAX_BYTES (256 * MIB)
#define STEPS_IN_WORKING_SPACE 8

struct sqlite_disk_space {
    disk_limit_state limit;
    wal_quota quota;
    size_t file_bytes;   /* The size of the database file on the disk. */
    size_t wanted_bytes; /* What eviction is to leave free for a commit that found no space, or 0. */
    bool is_appending;
};

struct sqlite_disk_space *sqlite_disk_space_create(const engine_config *config) {
    struct sqlite_disk_space *space = calloc(1, sizeof *space);
    if (space) space->limit = disk_limit_divide(config, WORKING_MAX_BYTES);
    return space;
}

void sqlite_disk_space_destroy(struct sqlite_disk_space *space) { free(space); }

bool sqlite_disk_space_attach(sqlite_writer *w, error *err) {
    return wal_quota_attach(&w->disk_space->quota, w->db, err);
}

void sqlite_disk_space_lift_limit(sqlite_writer *w) { w->disk_space->limit.is_checking = true; }

/* ---- Sizes ---- */

size_t sqlite_disk_space_wal_file_bytes(const sqlite_writer *w) { return wal_quota_used_bytes(&w->disk_space->quota); }

size_t sqlite_disk_space_step_bytes(const sqlite_writer *w) {
    return w->disk_space->limit.working_bytes / STEPS_IN_WORKING_SPACE;
}

size_t sqlite_disk_space_allowance(const sqlite_writer *w) {
    bool has_ordinary_rows = w->inventory.content_bytes[PART_ROWS] > 0;
    return disk_limit_allowance(&w->disk_space->limit, w->disk_space->wanted_bytes, has_ordinary_rows);
}

/* The database file counts with its size now or after the next checkpoint, whichever is larger. */
static size_t database_bytes(const sqlite_writer *w) { return MAX(w->disk_space->file_bytes, w->inventory.file_bytes); }

static size_t left_for_wal(const sqlite_writer *w) {
    return disk_limit_free_bytes(&w->disk_space->limit, database_bytes(w));
}

static void offer_to_spills(const sqlite_writer *w) {
    disk_limit_offer_to_spills(&w->disk_space->limit, database_bytes(w) + sqlite_disk_space_wal_file_bytes(w));
}

void sqlite_disk_space_measure(sqlite_writer *w) {
    struct sqlite_disk_space *space = w->disk_space;
    fs_path path;
    size_t index_bytes = 0;
    fs_file_size(fs_join(&path, w->config->dir, SCHEMA_WAL_INDEX_NAME), &index_bytes, &(error){0});
    fs_file_size(w->path, &space->file_bytes, &(error){0});
    space->limit.fixed_bytes = disk_limit_measure_fixed(w->config, index_bytes);

    /* Appends leave more than a step, so only a limit that has been lowered leaves less. */
    if (left_for_wal(w) < sqlite_disk_space_step_bytes(w)) {
        space->limit.is_waived = true;
    } else if (database_bytes(w) <= sqlite_disk_space_allowance(w)) {
        space->limit.is_waived = false;
    }
    offer_to_spills(w);
}

/* ---- The quota of a transaction ---- */

void sqlite_disk_space_set_appending(sqlite_writer *w, bool is_appending) {
    w->disk_space->is_appending = is_appending;
}

void sqlite_disk_space_reset_quota(sqlite_writer *w) {
    w->disk_space->quota.max_bytes = SIZE_MAX;
    w->disk_space->quota.refused = false;
}

bool sqlite_disk_space_was_refused(const sqlite_writer *w) { return w->disk_space->quota.refused; }

void sqlite_disk_space_forget_refusal(sqlite_writer *w) { w->disk_space->quota.refused = false; }

bool sqlite_disk_space_bound_wal(sqlite_writer *w, error *err) {
    struct sqlite_disk_space *space = w->disk_space;
    offer_to_spills(w);
    if (disk_limit_is_enforced(&space->limit)) {
        /* Eviction is a transaction too, and must always find space: for a step in the WAL, and again in the file. */
        size_t eviction_reserve = space->is_appending ? 2 * sqlite_disk_space_step_bytes(w) : 0;
        size_t used_bytes = database_bytes(w) + disk_limit_spilled_bytes(w->config);
        size_t free_bytes = disk_limit_free_bytes(&space->limit, used_bytes + eviction_reserve);
        /* The quota never rises. A transaction that shrinks the database gains nothing, since its commit may fail. */
        space->quota.max_bytes = MIN(space->quota.max_bytes, free_bytes);
    }
    if (wal_quota_used_bytes(&space->quota) <= space->quota.max_bytes) return true;
    space->quota.refused = true;
    return disk_limit_fail_full(w->config, err);
}

/* ---- A commit that needs more space than the allowance leaves ---- */

/* Nobody knows how much the commit needs, so each attempt gets half as much again, up to three quarters of the limit.
 */
bool sqlite_disk_space_ask_for_more(sqlite_writer *w) {
    struct sqlite_disk_space *space = w->disk_space;
    size_t most_bytes = w->config->disk_limit_bytes / 4 * 3;
    size_t tried_bytes = MAX(left_for_wal(w), space->wanted_bytes);
    if (tried_bytes >= most_bytes) return false;
    size_t more_bytes = MAX(tried_bytes, space->limit.working_bytes) / 2 * 3 + 1;
    space->wanted_bytes = MIN(more_bytes, most_bytes);
    return true;
}

bool sqlite_disk_space_has_request(const sqlite_writer *w) { return w->disk_space->wanted_bytes > 0; }

void sqlite_disk_space_withdraw_request(sqlite_writer *w) { w->disk_space->wanted_bytes = 0; }
