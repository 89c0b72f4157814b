#include "store/sqlite/write/masking.h"

#include "base/logger.h"
#include "store/sqlite/write/compaction.h"
#include "store/sqlite/write/transaction.h"

static bool mask(sqlite_writer *w, const part *old, error *err) {
    part_writer_begin(w->part_writer, &old->partition);
    if (!part_writer_copy_summary(w->part_writer, old, err)) {
        write_queue_report_damage(w->queue, old->id, err);
        return false;
    }
    log_debug("masked the messages in a summary of %s", signal_name((signal_kind)old->partition.signal));
    sqlite_compaction_ensure_seal(w);
    return parts_remove(w->db, old, err) && sqlite_transaction_end_part(w, err);
}

bool sqlite_masking_step(sqlite_writer *w, bool *did_one, error *err) {
    db_query q = DB_QUERY(w->db,
                          PARTS_SELECT "INDEXED BY parts_with_exceptions WHERE exceptions_max_ns > 0 AND holds = ?"
                                       " AND kinds & ? = 0 LIMIT 1",
                          PART_SUMMARY, PART_IS_MASKED);
    part_list found = {0};
    bool ok = part_list_read(&found, q, err);
    bool has_part = part_list_count(&found) > 0;
    if (ok && has_part) ok = mask(w, part_list_items(&found), err);
    *did_one = ok && has_part;
    part_list_free(&found);
    return ok;
}
