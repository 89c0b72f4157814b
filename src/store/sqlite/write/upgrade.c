#include "store/sqlite/write/upgrade.h"

#include "base/logger.h"
#include "store/sqlite/write/transaction.h"

static bool rewrite(sqlite_writer *w, const part *old, error *err) {
    part_writer_begin(w->part_writer, &old->partition);
    if (!sqlite_transaction_copy_rows(w, old, NULL, NULL, err)) return false;
    if (!parts_remove(w->db, old, err) || !sqlite_transaction_end_part(w, err)) return false;
    log_debug("renewed a part of %s", signal_name((signal_kind)old->partition.signal));
    return true;
}

/* The part may have been merged or have expired since it was listed. */
static bool rewrite_if_present(sqlite_writer *w, const partition_key *partition, int64_t first_seq, error *err) {
    db_query q = parts_query_partition(w->db, PARTS_OF_PARTITION "AND first_seq = ?6", partition);
    db_bind_int(&q, 6, first_seq);
    part_list found = {0};
    bool ok = part_list_read(&found, q, err);
    if (ok && part_list_count(&found) > 0) ok = rewrite(w, part_list_items(&found), err);
    part_list_free(&found);
    return ok;
}

bool sqlite_upgrade_step(sqlite_writer *w, bool *did_one, error *err) {
    *did_one = false;
    db_query q = db_query_start(w->db, "SELECT rowid, * FROM outdated_parts ORDER BY rowid DESC LIMIT 1");
    if (!db_next(&q)) return db_end(&q, true, err);
    int64_t rowid = db_int(&q, 0);
    partition_key partition = {
        .project = db_int(&q, 1),
        .signal = db_int(&q, 2),
        .day = db_int(&q, 3),
        .content = db_int(&q, 4),
        .name = SLICE(""),
    };
    int64_t first_seq = db_int(&q, 5);
    if (!db_end(&q, true, err) || !rewrite_if_present(w, &partition, first_seq, err)) return false;
    if (!db_run(DB_QUERY(w->db, "DELETE FROM outdated_parts WHERE rowid = ?", rowid), err)) return false;
    *did_one = true;
    return true;
}
