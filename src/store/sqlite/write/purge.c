#include "store/sqlite/write/purge.h"

#include <stdlib.h>

#include "base/logger.h"
#include "store/retention.h"
#include "store/sqlite/db/scrub.h"
#include "store/sqlite/write/checkpoint.h"
#include "store/sqlite/write/disk_space.h"
#include "store/sqlite/write/retention.h"
#include "store/sqlite/write/transaction.h"

#define PAGES_PER_TURN 4096

struct sqlite_purge {
    /* The highest page that is still to be scrubbed, or 0 if no purge is pending. Page 1 needs no scrubbing, so 1 means
     * that only the sync and the removal of the gaps are left. */
    uint32_t last_page;
};

struct sqlite_purge *sqlite_purge_create(void) {
    return calloc(1, sizeof(struct sqlite_purge));
}

void sqlite_purge_destroy(struct sqlite_purge *purge) { free(purge); }

bool sqlite_purge_is_pending(const sqlite_writer *w) { return w->purge->last_page != 0; }

void sqlite_purge_cancel(sqlite_writer *w) { w->purge->last_page = 0; }

/* Appends the ids, as int64_t, of the deleted projects that have gaps. */
static bool list_deleted_projects(sqlite_writer *w, buffer *ids, error *err) {
    db_query q = db_query_start(w->db, "SELECT DISTINCT project FROM gaps");
    while (db_next(&q)) {
        int64_t project = db_int(&q, 0);
        if (retention_is_deleted(sqlite_retention_projects(w), project)) BUFFER_PUSH(ids, project);
    }
    return db_end(&q, buffer_ok(ids, err), err);
}

bool sqlite_purge_plan(sqlite_writer *w, error *err) {
    if (sqlite_purge_is_pending(w) || retention_deleted_count(sqlite_retention_projects(w)) == 0) return true;
    buffer ids = {0};
    bool ok = list_deleted_projects(w, &ids, err);
    if (ok && ids.len) w->purge->last_page = UINT32_MAX;
    buffer_free(&ids);
    return ok;
}

static bool remove_gaps(sqlite_writer *w, error *err) {
    buffer ids = {0};
    bool ok = sqlite_transaction_begin(w, err) && list_deleted_projects(w, &ids, err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&ids, int64_t); i++)
        ok = db_run(DB_QUERY(w->db, "DELETE FROM gaps WHERE project = ?", BUFFER_ITEMS(&ids, int64_t)[i]), err);
    buffer_free(&ids);
    return sqlite_transaction_end(w, ok, err);
}

/* It works from the end of the file, because shrinking moves pages towards the start: so none can slip past it. */
static bool scrub_next_pages(sqlite_writer *w, error *err) {
    size_t page_count = w->inventory.file_bytes / w->inventory.page_bytes;
    uint32_t last = (uint32_t)MIN(w->purge->last_page, page_count);
    uint32_t first = last - MIN(last, PAGES_PER_TURN) + 1;
    bool ok = scrub_pages(w->config->disk, w->fd, first, last, err);
    db_release_memory(w->db); /* A cached page would bring its spare bytes back when it is next written. */
    if (ok) w->purge->last_page = MAX(first - 1, 1);
    return ok;
}

bool sqlite_purge_turn(sqlite_writer *w, bool *is_blocked, error *err) {
    assert(sqlite_purge_is_pending(w));
    assert(w->inventory.free_bytes == 0);
    if (!sqlite_checkpoint_run(w, CHECKPOINT_TRUNCATE, err)) return false;
    if (sqlite_disk_space_wal_file_bytes(w) > 0 || !sqlite_checkpoint_try_lock_file(w)) {
        *is_blocked = true;
        return true;
    }
    bool ok = scrub_next_pages(w, err);
    sqlite_checkpoint_unlock_file(w);
    if (!ok) return error_wrap(err, "purge a deleted project");
    if (w->purge->last_page > 1) return true;

    if (!w->config->disk->sync(w->config->disk, w->fd, err) || !remove_gaps(w, err)) return false;
    w->purge->last_page = 0;
    log_debug("purged the database of deleted projects");
    return true;
}
