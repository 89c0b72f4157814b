/* The lasting summaries of an earlier release have whole messages of exceptions. Each is written anew, which masks
 * them. */
#include "base/logger.h"
#include "store/sqlite/write/writer_internal.h"

static bool mask(sqlite_store *d, const part *old, error *err) {
    part_writer_begin(d->writer, &old->partition);
    if (!part_writer_copy_summary(d->writer, old, err)) {
        depot_suspect(d, old->id, err);
        return false;
    }
    log_debug("masked the messages in a summary of %s", signal_name((signal_kind)old->partition.signal));
    depot_note_messages_gone(d);
    return parts_remove(d->db, old, err) && depot_end_part(d, err);
}

bool depot_mask_step(sqlite_store *d, error *err) {
    db_query q = DB_QUERY(d->db,
                          PARTS_SELECT "INDEXED BY parts_with_exceptions WHERE exceptions_max_ns > 0 AND holds = ?"
                                       " AND kinds & ? = 0 LIMIT 1",
                          PART_SUMMARY, PART_IS_MASKED);
    arena names = {0};
    buffer found = {0};
    bool ok = parts_list(q, &names, &found, err) && (found.len == 0 || mask(d, BUFFER_ITEMS(&found, part), err));
    /* After a failure the next seal tries again, so that the other upkeep is not held up. */
    d->masking = ok && found.len > 0;
    buffer_free(&found);
    arena_free(&names);
    return ok;
}

/* A seal gives back the free pages and empties the log. One is due anyway as long as rows arrive. */
void depot_note_messages_gone(sqlite_store *d) {
    if (d->seal_ns == NEVER_NS && !d->sealing) d->seal_ns = 0;
}
