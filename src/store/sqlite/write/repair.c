/* Every piece is under a checksum. A part whose rows are sound is written anew from them; any other that is damaged is
 * removed, and leaves a gap that marks the answers which would have needed it. */
#include <inttypes.h>

#include "base/logger.h"
#include "store/sqlite/part/aggregate_summary.h"
#include "store/sqlite/part/bloom.h"
#include "store/sqlite/part/exception_list.h"
#include "store/sqlite/part/points.h"
#include "store/sqlite/part/record_rows.h"
#include "store/sqlite/write/writer_internal.h"

bool depot_suspect(sqlite_store *d, int64_t part_id, const error *err) {
    if (err->kind != ERR_CORRUPT) return false;
    mutex_lock(&d->lock);
    d->suspect = part_id;
    d->shown.digesting = true;
    pthread_cond_signal(&d->wake);
    mutex_unlock(&d->lock);
    return true;
}

static bool verify_rows(db *d, const part *p, arena *memory, error *err) {
    if (p->partition.signal == SIGNAL_METRICS) {
        point_cursor c;
        if (!point_cursor_open(&c, d, p->id, memory, err)) return false;
        while (point_cursor_next(&c)) {
        }
        return point_cursor_ok(&c, err) && (c.count == (size_t)p->rows || blob_malformed(err));
    }
    record_cursor c;
    if (!record_cursor_open(&c, d, p->id, (signal_kind)p->partition.signal, memory, err)) return false;
    while (record_cursor_next(&c)) {
    }
    return record_cursor_ok(&c, err) && (c.count == (size_t)p->rows || blob_malformed(err));
}

static bool verify_others(db *d, const part *p, arena *memory, error *err) {
    slice sections[MAX((int)AGGREGATE_SECTIONS, (int)EXCEPTION_LIST_SECTIONS)];
    size_t summary_sections =
        p->partition.signal == SIGNAL_METRICS ? (size_t)DOWNSAMPLE_SECTIONS : (size_t)AGGREGATE_SECTIONS;
    return (!part_has(p, BLOB_SUMMARY) ||
            blob_read_sections(d, p->id, BLOB_SUMMARY, memory, sections, summary_sections, err)) &&
           (!part_has(p, BLOB_EXCEPTIONS) ||
            blob_read_sections(d, p->id, BLOB_EXCEPTIONS, memory, sections, EXCEPTION_LIST_SECTIONS, err)) &&
           (!part_has(p, BLOB_NOTABLE_TRACES) ||
            blob_read_sections(d, p->id, BLOB_NOTABLE_TRACES, memory, sections, 1, err)) &&
           (!part_has(p, BLOB_BLOOM) || part_bloom_verify(d, p, err));
}

static bool repair(sqlite_store *d, const part *p, engine_check *check, error *err) {
    arena memory = {0};
    bool has_rows = p->partition.content != PART_SUMMARY;
    bool rows_sound = has_rows && verify_rows(d->db, p, &memory, err);
    bool sound = rows_sound == has_rows && verify_others(d->db, p, &memory, err);
    arena_free(&memory);
    check->parts++;
    check->bytes += (size_t)p->bytes;
    if (!sound && err->kind != ERR_CORRUPT) return false;
    if (!sound)
        log_error("part %" PRId64 ", of %" PRId64 " %s, is damaged: %s; %s", p->id, p->rows,
                  signal_name((signal_kind)p->partition.signal), err->message,
                  rows_sound ? "it is rebuilt from its rows" : "they are lost");
    if (sound && !(check->rebuild && has_rows)) return true;
    if (!rows_sound) return gaps_add(d->db, p, GAP_DAMAGE, err) && parts_remove(d->db, p, err);
    check->rebuilt++;
    part_writer_begin(d->writer, &p->partition);
    return part_writer_copy(d->writer, p, NULL, NULL, err) && parts_remove(d->db, p, err) && depot_end_part(d, err);
}

bool depot_repair_step(sqlite_store *d, int64_t part_id, error *err) {
    arena names = {0};
    buffer found = {0};
    bool ok = parts_list(DB_QUERY(d->db, PARTS_SELECT "WHERE id = ?", part_id), &names, &found, err) &&
              (found.len == 0 || repair(d, BUFFER_ITEMS(&found, part), &(engine_check){0}, err));
    buffer_free(&found);
    arena_free(&names);
    return ok;
}

/* SQLite takes a log that is cut short, damaged or gone for one that a crash has ended there. */
bool depot_account_for_rows(sqlite_store *d, error *err) {
    const watermark *mark = &d->acknowledged.mark;
    int64_t next_seq = (int64_t)mark->next_seq;
    if (next_seq <= d->next_seq) return true;
    log_error("%s lacks up to %" PRId64 " rows that were acknowledged, as when its -wal file is cut short, damaged or "
              "removed; they are lost, and answers say so until `pintail check --accept-losses`",
              d->path.text, next_seq - d->next_seq);
    d->next_seq = next_seq;
    bool ok = depot_begin(d, err) && gaps_add_lost_wal(d->db, mark->until_ns, err) &&
              db_run(DB_QUERY(d->db, "UPDATE counters SET next_seq = ?", next_seq), err);
    return depot_end(d, ok, err) || error_wrap(err, "note the loss");
}

static bool check_structure(db *d, error *err) {
    db_query q = db_query_start(d, "PRAGMA integrity_check(1)", NULL, 0);
    bool ok = !db_next(&q) || slice_equal(db_text(&q, 0), SLICE("ok")) ||
              error_fail(err, ERR_CORRUPT, "%.*s", SLICE_ARGS(db_text(&q, 0)));
    if (db_end(&q, ok, err)) return true;
    return err->kind == ERR_CORRUPT &&
           error_wrap(err, "SQLite's own structures are damaged; restore a backup, or try `.recover` in sqlite3");
}

/* A transaction for each part that changes, so that the log stays short. */
static bool check_parts(sqlite_store *d, engine_check *check, error *err) {
    arena names = {0};
    buffer list = {0};
    bool ok = parts_list(db_query_start(d->db, PARTS_SELECT, NULL, 0), &names, &list, err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&list, part); i++) {
        ok = depot_end(d, depot_begin(d, err) && repair(d, &BUFFER_ITEMS(&list, part)[i], check, err), err) &&
             (d->log_bytes < d->checkpoint_at || depot_checkpoint(d, false, err));
    }
    buffer_free(&list);
    arena_free(&names);
    return ok;
}

static bool recount(db *d, error *err) {
    return db_script(d,
                     "DELETE FROM totals; INSERT INTO totals SELECT project, signal, holds, count(*), sum(row_count),"
                     " sum(bytes) FROM parts GROUP BY project, signal, holds",
                     err);
}

bool depot_check(engine *e, engine_check *check, error *err) {
    sqlite_store *d = CONTAINER_OF(e, sqlite_store, base);
    depot_stop_thread(d);
    d->room.is_checking = true;
    if (!check_structure(d->db, err) || !check_parts(d, check, err)) return false;
    check->losses = d->stock.losses;
    bool ok = depot_begin(d, err) && recount(d->db, err) &&
              (!check->accept_losses || db_run(DB_QUERY(d->db, "DELETE FROM gaps WHERE cause = ?", GAP_DAMAGE), err));
    return depot_end(d, ok, err);
}
