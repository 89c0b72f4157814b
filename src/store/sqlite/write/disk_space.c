#include "store/sqlite/write/disk_space.h"

#include <stdlib.h>

#include "store/disk_limit.h"
#include "store/sqlite/db/schema.h"
#include "store/sqlite/db/wal_quota.h"

/* Enough for the log between two checkpoints, and for the largest commit in both files. */
#define WORKING_ROOM_MAX_BYTES (256 * MIB)
#define STEP_SHARES 8

struct sqlite_disk_space {
    wal_quota quota;
    size_t file_bytes;   /* The size of the database file on the disk. */
    size_t fixed_bytes;  /* What the files count for that are neither the database nor its WAL. */
    size_t wanted_bytes; /* What eviction is to leave free for a commit that found no space, or 0. */
    bool is_appending;
    bool is_waived; /* The limit has been lowered, and eviction needs space on its way down to it. */
    bool is_checking;
};

struct sqlite_disk_space *sqlite_disk_space_create(void) {
    return calloc(1, sizeof(struct sqlite_disk_space));
}

void sqlite_disk_space_destroy(struct sqlite_disk_space *space) { free(space); }

bool sqlite_disk_space_attach(sqlite_writer *w, error *err) {
    return wal_quota_attach(&w->disk_space->quota, w->db, err);
}

void sqlite_disk_space_lift_limit(sqlite_writer *w) { w->disk_space->is_checking = true; }

size_t sqlite_disk_space_wal_file_bytes(const sqlite_writer *w) { return wal_quota_used_bytes(&w->disk_space->quota); }

static size_t working_bytes(const sqlite_writer *w) {
    return disk_limit_working_room(w->config, WORKING_ROOM_MAX_BYTES);
}

size_t sqlite_disk_space_step_bytes(const sqlite_writer *w) { return working_bytes(w) / STEP_SHARES; }

size_t sqlite_disk_space_allowance(const sqlite_writer *w) {
    size_t wanted_bytes =
        w->inventory.content_bytes[PART_ROWS] ? w->disk_space->wanted_bytes : 0; /* Only ordinary rows give way. */
    return disk_limit_less(w->config, w->disk_space->fixed_bytes + MAX(working_bytes(w), wanted_bytes));
}

static size_t used_without_wal(const sqlite_writer *w) {
    return w->disk_space->fixed_bytes + MAX(w->disk_space->file_bytes, w->inventory.file_bytes);
}

void sqlite_disk_space_measure(sqlite_writer *w) {
    fs_path path;
    size_t index_bytes = 0;
    fs_file_size(fs_join(&path, w->config->dir, SCHEMA_WAL_INDEX_NAME), &index_bytes, &(error){0});
    fs_file_size(w->path, &w->disk_space->file_bytes, &(error){0});
    w->disk_space->fixed_bytes = disk_limit_fixed_bytes(w->config, index_bytes);
    if (MAX(w->disk_space->file_bytes, w->inventory.file_bytes) <= sqlite_disk_space_allowance(w))
        w->disk_space->is_waived = false;
    /* Appends leave more than this, so only a limit that has been lowered comes to it. */
    if (disk_limit_less(w->config, used_without_wal(w)) < sqlite_disk_space_step_bytes(w))
        w->disk_space->is_waived = true;
}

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
    wal_quota *log = &w->disk_space->quota;
    /* Eviction is a transaction too, and must always find room: for a step in the log, and again in the file. */
    size_t for_upkeep = w->disk_space->is_appending ? 2 * sqlite_disk_space_step_bytes(w) : 0;
    bool is_bound = !w->disk_space->is_waived && !w->disk_space->is_checking;
    /* A transaction that shrinks the database gains no room by that: its commit may yet fail. */
    if (is_bound) log->max_bytes = MIN(log->max_bytes, disk_limit_less(w->config, used_without_wal(w) + for_upkeep));
    if (wal_quota_used_bytes(log) <= log->max_bytes) return true;
    log->refused = true;
    return disk_limit_fail_full(w->config, err);
}

bool sqlite_disk_space_ask_for_more(sqlite_writer *w) {
    size_t had_bytes = disk_limit_less(w->config, used_without_wal(w));
    size_t most_bytes = w->config->disk_limit_bytes / 4 * 3;
    if (MAX(had_bytes, w->disk_space->wanted_bytes) >= most_bytes) return false;
    w->disk_space->wanted_bytes =
        MIN(MAX(had_bytes, MAX(w->disk_space->wanted_bytes, working_bytes(w))) / 2 * 3 + 1, most_bytes);
    return true;
}

bool sqlite_disk_space_has_request(const sqlite_writer *w) { return w->disk_space->wanted_bytes > 0; }

void sqlite_disk_space_withdraw_request(sqlite_writer *w) { w->disk_space->wanted_bytes = 0; }
