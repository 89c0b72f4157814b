#include "store/sqlite/write/repair.h"

#include <inttypes.h>

#include "base/logger.h"
#include "store/sqlite/part/gaps.h"
#include "store/sqlite/part/verify.h"
#include "store/sqlite/write/checkpoint.h"
#include "store/sqlite/write/transaction.h"

static bool rebuild(sqlite_writer *w, const part *p, engine_check *check, error *err) {
    check->rebuilt++;
    part_writer_begin(w->part_writer, &p->partition);
    return part_writer_copy(w->part_writer, p, NULL, NULL, err) && parts_remove(w->db, p, err) &&
           sqlite_transaction_end_part(w, err);
}

static bool repair(sqlite_writer *w, const part *p, engine_check *check, error *err) {
    assert(db_transaction_of(w->db) == DB_WRITE_TRANSACTION);
    check->parts++;
    check->bytes += (size_t)p->bytes;
    bool has_sound_rows;
    if (part_verify(w->db, p, &has_sound_rows, err)) {
        if (check->rebuild && has_sound_rows) return rebuild(w, p, check, err);
        return true;
    }
    if (err->kind != ERR_CORRUPT) return false;
    log_error("part %" PRId64 ", of %" PRId64 " %s, is damaged: %s; %s", p->id, p->rows,
              signal_name((signal_kind)p->partition.signal), err->message,
              has_sound_rows ? "it is rebuilt from its rows" : "they are lost");
    if (has_sound_rows) return rebuild(w, p, check, err);
    return gaps_add(w->db, p, GAP_DAMAGE, err) && parts_remove(w->db, p, err);
}

bool sqlite_repair_part(sqlite_writer *w, int64_t part_id, error *err) {
    part_list found = {0};
    bool ok = part_list_read(&found, DB_QUERY(w->db, PARTS_SELECT "WHERE id = ?", part_id), err);
    if (ok && part_list_count(&found) > 0) ok = repair(w, part_list_items(&found), &(engine_check){0}, err);
    part_list_free(&found);
    return ok;
}

static bool check_structure(db *d, error *err) {
    db_query q = db_query_start(d, "PRAGMA integrity_check(1)");
    bool ok = true;
    if (db_next(&q)) {
        slice finding = db_text(&q, 0);
        if (!slice_equal(finding, SLICE("ok"))) ok = error_fail(err, ERR_CORRUPT, "%.*s", SLICE_ARGS(finding));
    }
    if (db_end(&q, ok, err)) return true;
    if (err->kind != ERR_CORRUPT) return false;
    return error_wrap(err, "SQLite's own structures are damaged; restore a backup, or try `.recover` in sqlite3");
}

/* Each part has a transaction of its own, so that the WAL stays short. */
static bool check_part(sqlite_writer *w, const part *p, engine_check *check, error *err) {
    bool ok = sqlite_transaction_begin(w, err) && repair(w, p, check, err);
    if (!sqlite_transaction_end(w, ok, err)) return false;
    if (sqlite_checkpoint_is_due(w)) return sqlite_checkpoint_run(w, CHECKPOINT_PASSIVE, err);
    return true;
}

static bool check_parts(sqlite_writer *w, engine_check *check, error *err) {
    part_list all = {0};
    bool ok = part_list_read(&all, db_query_start(w->db, PARTS_SELECT), err);
    for (size_t i = 0; ok && i < part_list_count(&all); i++) ok = check_part(w, &part_list_items(&all)[i], check, err);
    part_list_free(&all);
    return ok;
}

bool sqlite_repair_check_all(sqlite_writer *w, engine_check *check, error *err) {
    if (!check_structure(w->db, err) || !check_parts(w, check, err)) return false;
    check->losses = w->inventory.losses;
    bool ok = sqlite_transaction_begin(w, err) && parts_recount_totals(w->db, err);
    if (ok && check->accept_losses) ok = gaps_remove_losses(w->db, err);
    return sqlite_transaction_end(w, ok, err);
}
