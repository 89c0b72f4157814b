/* The pieces that an earlier release wrote may lack what today's rules need. Answers are right all the same, but come
 * from rows. The upgrade of the schema lists such parts, and they are written anew, the newest first. */
#include "base/logger.h"
#include "store/sqlite/write/writer_internal.h"

static bool renew(sqlite_store *d, const partition_key *of, int64_t first_seq, error *err) {
    arena names = {0};
    buffer found = {0};
    bool ok = parts_list(parts_query_partition(d->db, PARTS_OF_PARTITION "AND first_seq = ?6", of, first_seq), &names,
                         &found, err);
    if (ok && found.len) { /* It may have been merged, or have expired. */
        const part *old = BUFFER_ITEMS(&found, part);
        part_writer_begin(d->writer, &old->partition);
        ok = depot_copy(d, old, NULL, NULL, err) && parts_remove(d->db, old, err) && depot_end_part(d, err);
        if (ok) log_debug("renewed a part of %s", signal_name((signal_kind)of->signal));
    }
    buffer_free(&found);
    arena_free(&names);
    return ok;
}

bool depot_renew_step(sqlite_store *d, error *err) {
    db_query q = db_query_start(d->db, "SELECT rowid, * FROM outdated_parts ORDER BY rowid DESC LIMIT 1", NULL, 0);
    d->renewing = db_next(&q);
    if (!d->renewing) return db_end(&q, true, err);
    int64_t entry = db_int(&q, 0), first_seq = db_int(&q, 5);
    partition_key of = {.project = db_int(&q, 1),
                        .signal = db_int(&q, 2),
                        .day = db_int(&q, 3),
                        .content = db_int(&q, 4),
                        .name = SLICE("")};
    /* After a failure the next seal tries again, so that the other upkeep is not held up. */
    d->renewing = db_end(&q, true, err) && renew(d, &of, first_seq, err) &&
                  db_run(DB_QUERY(d->db, "DELETE FROM outdated_parts WHERE rowid = ?", entry), err);
    return d->renewing;
}
