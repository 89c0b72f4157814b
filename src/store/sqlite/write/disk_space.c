/* Keeps the folder within the disk limit. A transaction writes only to the log, and the database's file takes its new
 * size at the next checkpoint, while the log is still there. So the log may have what the larger of the two sizes
 * leaves. */
#include "store/disk_limit.h"
#include "store/sqlite/db/schema.h"
#include "store/sqlite/write/writer_internal.h"

/* Enough for the log between two checkpoints, and for the largest commit in both files. */
#define WORKING_ROOM_MAX_BYTES (256 * MIB)
#define STEP_SHARES 8

static size_t working_bytes(const sqlite_store *d) {
    return disk_limit_working_room(&d->config, WORKING_ROOM_MAX_BYTES);
}

size_t depot_step_bytes(const sqlite_store *d) { return working_bytes(d) / STEP_SHARES; }

size_t depot_allowance(const sqlite_store *d) {
    size_t wanted_bytes =
        d->stock.content_bytes[PART_ROWS] ? d->room.wanted_bytes : 0; /* Only ordinary rows give way. */
    return disk_limit_less(&d->config, d->room.fixed_bytes + MAX(working_bytes(d), wanted_bytes));
}

static size_t used_without_log(const sqlite_store *d) {
    return d->room.fixed_bytes + MAX(d->room.file_bytes, d->stock.file_bytes);
}

void depot_measure_room(sqlite_store *d) {
    fs_path path;
    size_t index_bytes = 0;
    fs_file_size(fs_join(&path, d->dir.text, SCHEMA_WAL_INDEX_NAME), &index_bytes, &(error){0});
    fs_file_size(d->path.text, &d->room.file_bytes, &(error){0});
    d->room.fixed_bytes = disk_limit_fixed_bytes(&d->config, index_bytes);
    if (MAX(d->room.file_bytes, d->stock.file_bytes) <= depot_allowance(d)) d->room.is_waived = false;
    /* Appends leave more than this, so only a limit that has been lowered comes to it. */
    if (disk_limit_less(&d->config, used_without_log(d)) < depot_step_bytes(d)) d->room.is_waived = true;
}

bool depot_bound_log(sqlite_store *d, error *err) {
    wal_quota *log = &d->room.log;
    /* Eviction is a transaction too, and must always find room: for a step in the log, and again in the file. */
    size_t for_upkeep = d->room.is_appending ? 2 * depot_step_bytes(d) : 0;
    bool is_bound = !d->room.is_waived && !d->room.is_checking;
    /* A transaction that shrinks the database gains no room by that: its commit may yet fail. */
    if (is_bound) log->max_bytes = MIN(log->max_bytes, disk_limit_less(&d->config, used_without_log(d) + for_upkeep));
    if (wal_quota_used_bytes(log) <= log->max_bytes) return true;
    log->refused = true;
    return disk_limit_fail_full(&d->config, err);
}

bool depot_ask_for_more_room(sqlite_store *d) {
    size_t had_bytes = disk_limit_less(&d->config, used_without_log(d));
    size_t most_bytes = d->config.disk_limit_bytes / 4 * 3;
    if (MAX(had_bytes, d->room.wanted_bytes) >= most_bytes) return false;
    d->room.wanted_bytes = MIN(MAX(had_bytes, MAX(d->room.wanted_bytes, working_bytes(d))) / 2 * 3 + 1, most_bytes);
    return true;
}
