/* Expiry removes a deleted project's parts, but their bytes are still in free pages, in the log, and in the spare bytes
 * of other pages. So the file is shrunk, the log emptied and every page scrubbed, a stretch at a time. The project's
 * gaps are removed last, and until then tell the next start that this is still to do. */
#include "base/logger.h"
#include "store/sqlite/db/scrub.h"
#include "store/sqlite/write/writer_internal.h"

#define PAGES_PER_TURN 4096

static bool list_deleted_with_gaps(sqlite_store *d, buffer *ids, error *err) {
    db_query q = db_query_start(d->db, "SELECT DISTINCT project FROM gaps", NULL, 0);
    while (db_next(&q)) {
        int64_t project = db_int(&q, 0);
        if (retention_is_deleted(&d->projects, project)) BUFFER_PUSH(ids, project);
    }
    return db_end(&q, buffer_ok(ids, err), err);
}

bool depot_plan_purge(sqlite_store *d, error *err) {
    if (d->purge_page || retention_deleted_count(&d->projects) == 0) return true;
    buffer ids = {0};
    bool ok = list_deleted_with_gaps(d, &ids, err);
    if (ok && ids.len) d->purge_page = UINT32_MAX;
    buffer_free(&ids);
    return ok;
}

static bool forget_deleted(sqlite_store *d, error *err) {
    buffer ids = {0};
    bool ok = depot_begin(d, err) && list_deleted_with_gaps(d, &ids, err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&ids, int64_t); i++)
        ok = db_run(DB_QUERY(d->db, "DELETE FROM gaps WHERE project = ?", BUFFER_ITEMS(&ids, int64_t)[i]), err);
    buffer_free(&ids);
    return depot_end(d, ok, err);
}

/* It goes from the end, because shrinking moves pages towards the start: so none can slip past it. */
static bool scrub_stretch(sqlite_store *d, error *err) {
    uint32_t last = (uint32_t)MIN(d->purge_page, d->stock.file_bytes / d->stock.page_bytes);
    uint32_t first = last - MIN(last, PAGES_PER_TURN) + 1;
    bool ok = scrub_pages(d->config.disk, d->fd, first, last, err);
    sqlite3_db_release_memory(d->db->handle);
    if (ok) d->purge_page = MAX(first - 1, 1);
    return ok;
}

bool depot_purge_turn(sqlite_store *d, error *err) {
    if (!depot_checkpoint(d, true, err)) return false;
    if (wal_quota_used_bytes(&d->room.log) > 0 || !depot_take_file(d)) {
        d->retry_ns = clock_steady_ns() + SECOND_NS; /* A reader or a snapshot is in the way. */
        return true;
    }
    bool ok = scrub_stretch(d, err);
    depot_release_file(d);
    if (!ok) return error_wrap(err, "purge a deleted project");
    if (d->purge_page > 1) return true;
    if (!d->config.disk->sync(d->config.disk, d->fd, err) || !forget_deleted(d, err)) return false;
    d->purge_page = 0;
    log_debug("purged the database of deleted projects");
    return true;
}
