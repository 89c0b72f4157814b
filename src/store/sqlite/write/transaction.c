#include "store/sqlite/write/transaction.h"

#include "store/disk_limit.h"
#include "store/sqlite/write/compaction.h"
#include "store/sqlite/write/disk_space.h"
#include "store/sqlite/write/retention.h"

bool sqlite_transaction_begin(sqlite_writer *w, error *err) {
    assert(sqlite_writer_is_owned(w));
    sqlite_disk_space_reset_quota(w);
    if (!sqlite_disk_space_bound_wal(w, err) || !db_begin_write(w->db, err)) return false;
    if (w->part_writer) return true;
    return part_writer_create(w->db, w->config->apdex_ns, &w->part_writer, err);
}

static bool commit(sqlite_writer *w, error *err) {
    /* The transaction may have made the database larger, which leaves less disk space for the WAL. */
    return sqlite_inventory_measure(&w->inventory, w->db, err) && sqlite_disk_space_bound_wal(w, err) &&
           db_commit(w->db, err);
}

bool sqlite_transaction_end(sqlite_writer *w, bool ok, error *err) {
    if (ok && commit(w, err)) return true;
    db_rollback(w->db);
    sqlite_inventory_measure(&w->inventory, w->db, &(error){0});
    if (sqlite_disk_space_was_refused(w)) return disk_limit_fail_full(w->config, err);
    return false;
}

bool sqlite_transaction_copy_rows(sqlite_writer *w, const part *from, record_predicate *wants, void *context,
                                  error *err) {
    if (part_writer_copy(w->part_writer, from, wants, context, err)) return true;
    write_queue_report_damage(w->queue, from->id, err);
    return false;
}

bool sqlite_transaction_end_part(sqlite_writer *w, error *err) {
    part stored;
    if (!part_writer_end(w->part_writer, &stored, err)) return false;
    if (stored.rows == 0) return true;
    sqlite_compaction_note_part(w, &stored);
    sqlite_retention_note_part(w, &stored);
    return true;
}
