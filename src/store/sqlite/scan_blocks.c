/* The scan of blocks. Its workers share one connection, and so one read transaction, from which each takes the next
 * part. They hold the connection's lock only to read bytes, and decompress and decode side by side. */
#include "store/sqlite/part/row_block.h"
#include "store/sqlite/part_verdict.h"

typedef struct {
    part_scan opened;
    db_query parts; /* The connection's lock guards it. */
} block_scan;

static bool give_rows(part_scan *ps, const part *p, scan_worker *w, error *err) {
    arena_free(&ps->memory); /* The summary is no longer needed. */
    row_block rows;
    bool ok = row_block_open(&rows, ps->db, p, w->scan.filter, w->request, &ps->memory, err) &&
              scan_worker_give_block(w, &rows.block, w->scan.from_ns, w->scan.to_ns, false, err);
    row_block_close(&rows);
    return ok;
}

static bool give_cells(part_verdict *found, slice level, scan_worker *w, error *err) {
    if (aggregate_summary_feed(&found->summary, level, found->group_verdicts, w, err)) return scan_worker_flush(w, err);
    scan_worker_discard(w);
    return false;
}

static bool give_part(part_scan *ps, const part *p, void *context, error *err) {
    scan_worker *w = context;
    part_verdict found;
    if (!part_verdict_find(&found, ps, p, w->request, err)) return false;
    if (found.overall == VERDICT_NO) return true;
    bool has_rows = part_has(p, BLOB_ROWS);
    bool answers_all = found.has_groups && found.decides_keys && found.overall == VERDICT_YES;
    if (!has_rows && !answers_all) part_scan_mark_rows_missing(ps, p);

    /* Once the rows are gone, the groups that match for certain are the best that there is. A key then has the value of
     * their source, or none. */
    bool takes_cells = answers_all || (found.has_groups && !has_rows);
    slice level;
    if (takes_cells && part_scan_find_level(ps, p, found.summary.levels, &level))
        return give_cells(&found, level, w, err);
    if (!has_rows) return true;
    return give_rows(ps, p, w, err);
}

/* Returns false once there is none left. The part's name, which spans and logs do not have, is not to be used. */
static bool take_part(block_scan *shared, part *out) {
    db_lock(shared->opened.db);
    bool found = parts_next(&shared->parts, out);
    db_unlock(shared->opened.db);
    return found;
}

static bool work(void *context, scan_worker *w, error *err) {
    block_scan *shared = context;
    part_scan ps;
    part_scan_join(&ps, &shared->opened, &w->scan);
    bool ok = true;
    for (part p; ok && take_part(shared, &p);) {
        ok = scan_worker_check(w, err) && part_scan_visit(&ps, &p, give_part, w, err);
        if (ok) scan_worker_count_done(w, (uint64_t)p.rows);
    }
    return part_scan_close(&ps, ok, err);
}

static bool find_extent(part_scan *ps, scan_extent *out, error *err) {
    static const char sql[] = "SELECT total(row_count), min(min_ns), max(max_ns) FROM parts " WHERE_PARTS_OF_SCAN;
    db_query q = part_scan_query(ps, sql, ps->scan->from_ns, ps->scan->to_ns);
    *out = (scan_extent){0};
    if (db_next(&q))
        *out = (scan_extent){.rows = (uint64_t)db_int(&q, 0), .min_ns = db_int(&q, 1), .max_ns = db_int(&q, 2)};
    return db_end(&q, true, err);
}

static bool run_workers(block_scan *shared, const scan *s, const block_spec *spec, error *err) {
    /* This is the order of the table's key, backwards, so that the latest arrivals come first and nothing is sorted. */
    static const char sql[] = PARTS_OF_SCAN "ORDER BY day DESC, name DESC, holds DESC, first_seq DESC";
    scan_extent extent;
    if (!find_extent(&shared->opened, &extent, err)) return false;
    shared->parts = part_scan_query(&shared->opened, sql, s->from_ns, s->to_ns);
    bool ok = scan_workers_run(s, spec, extent, true, work, shared, err);
    return db_end(&shared->parts, ok, err);
}

bool sqlite_scan_blocks(engine *e, const scan *s, const block_spec *spec, error *err) {
    block_scan shared;
    part_scan_mode mode = block_request_fits_history(&spec->request, s->signal) ? PART_SCAN_SUMMARIES : PART_SCAN_ROWS;
    bool ok = part_scan_open(&shared.opened, e, s, mode, err) && run_workers(&shared, s, spec, err);
    return part_scan_close(&shared.opened, ok, err);
}
