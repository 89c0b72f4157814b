#include "store/sqlite/part_scan.h"

#include "store/sqlite/part/bloom.h"
#include "store/sqlite/part/coding.h"
#include "store/sqlite/part/gaps.h"
#include "store/summary/judge.h"

static void prepare(part_scan *r, sqlite_store *d, const scan *s, bool wants_rows) {
    *r = (part_scan){d, .scan = s, .memory.account = s->memory, .keys.account = s->memory};
    r->fallback = wants_rows || summary_needs_rows(s->filter, s->signal) ? PART_KEPT_ROWS : PART_SUMMARY;
    feed_init(&r->feed, s);
}

static bool heed_gaps(part_scan *r, error *err) {
    return gaps_add_to_caveats(r->db, r->scan, r->fallback == PART_KEPT_ROWS ? GAP_ROWS_REMOVED : GAP_SUMMARIES_REMOVED,
                               err);
}

bool part_scan_start(part_scan *r, sqlite_store *d, db *reader, const scan *s, bool wants_rows, error *err) {
    prepare(r, d, s, wants_rows);
    r->db = reader;
    return heed_gaps(r, err);
}

bool part_scan_finish(part_scan *r, bool ok, error *err) {
    arena_free(&r->memory);
    buffer_free(&r->keys);
    return feed_finish(&r->feed, ok, err);
}

bool part_scan_open(part_scan *r, engine *e, const scan *s, bool wants_rows, error *err) {
    prepare(r, CONTAINER_OF(e, sqlite_store, base), s, wants_rows);
    return reader_pool_acquire(r->store->readers, &r->db, &r->next_seq, err) && heed_gaps(r, err);
}

bool part_scan_close(part_scan *r, bool ok, error *err) {
    reader_pool_release(r->store->readers, r->db);
    return part_scan_finish(r, ok, err);
}

db_query part_scan_query(part_scan *r, const char *sql, int64_t from_ns, int64_t to_ns) {
    return DB_QUERY(r->db, sql, r->scan->project, r->scan->signal, from_ns, to_ns, r->fallback);
}

bool part_scan_visit(part_scan *r, const part *p, part_visitor *visit, void *context, error *err) {
    if (!cancel_check(r->scan->cancel, err)) return false;
    bool ok = visit(r, p, context, err);
    arena_free(&r->memory);
    if (ok || !write_queue_report_damage(r->store->queue, p->id, err)) return ok;
    r->scan->caveats->damaged_until_ns = INT64_MAX;
    return true;
}

bool part_scan_visit_all(part_scan *r, db_query q, part_visitor *visit, void *context, error *err) {
    bool ok = true;
    for (part p; ok && parts_next(&q, &p);) ok = part_scan_visit(r, &p, visit, context, err);
    return db_end(&q, ok, err);
}

bool part_scan_can_use_rows(part_scan *r, const part *p, const error *err) {
    return part_has(p, BLOB_ROWS) && write_queue_report_damage(r->store->queue, p->id, err);
}

bool part_scan_may_match(part_scan *r, const part *p, bool *may_match, error *err) {
    *may_match = true;
    if (part_bloom_may_match(r->db, p, r->scan->filter, &r->keys, may_match, err)) return true;
    *may_match = true;
    return part_scan_can_use_rows(r, p, err);
}

void part_scan_mark_rows_missing(const part_scan *r, const part *p) {
    r->scan->caveats->evicted_until_ns = MAX(r->scan->caveats->evicted_until_ns, p->max_ns + 1);
}

bool part_scan_find_level(const part_scan *r, const part *p, slice levels, slice *level) {
    if (level_find(levels, r->scan, level)) return true;
    if (part_has(p, BLOB_ROWS)) return false;
    const scan *s = r->scan;
    pb_reader blocks = pb_open(*level);
    for (level_piece block; level_next_block(&blocks, &block);) {
        if (scan_overlaps(s, block.from_ns, block.to_ns - 1) &&
            !level_piece_fits(&block, s->from_ns, s->to_ns, s->step_ns))
            s->caveats->hourly_until_ns = MAX(s->caveats->hourly_until_ns, block.to_ns);
    }
    return true;
}
