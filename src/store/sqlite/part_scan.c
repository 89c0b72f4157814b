#include "store/sqlite/part_scan.h"

#include "store/sqlite/part/bloom.h"
#include "store/sqlite/part/coding.h"
#include "store/summary/judge.h"

bool depot_borrow_reader(depot *d, db **out, uint64_t *next_seq, error *err) {
    mutex_lock(&d->lock);
    *out = d->reader_count ? d->readers[--d->reader_count] : NULL;
    mutex_unlock(&d->lock);
    int64_t seq = 0;
    bool ok = (*out || db_open(d->path.text, false, out, err)) && db_run(db_ask(*out, "BEGIN", NULL, 0), err) &&
              db_number(*out, "SELECT next_seq FROM counters", &seq, err);
    *next_seq = (uint64_t)seq;
    return ok;
}

void depot_return_reader(depot *d, db *reader) {
    if (!reader) return;
    db_rollback(reader);
    mutex_lock(&d->lock);
    bool kept = d->reader_count < DEPOT_READERS_KEPT && sqlite3_get_autocommit(reader->handle);
    if (kept) d->readers[d->reader_count++] = reader;
    mutex_unlock(&d->lock);
    if (!kept) db_close(reader);
}

static void prepare(reading *r, depot *d, const scan *s, bool wants_rows) {
    *r = (reading){d, .scan = s, .memory.account = s->memory, .keys.account = s->memory};
    r->remains = wants_rows || summary_needs_rows(s->filter, s->signal) ? PART_KEPT : PART_SUMMARY;
    feed_init(&r->feed, s);
}

static bool heed_gaps(reading *r, error *err) {
    return parts_heed_gaps(r->db, r->scan, r->remains == PART_KEPT ? MISSING_ROWS : MISSING_SUMMARIES, err);
}

bool reading_start(reading *r, depot *d, db *reader, const scan *s, bool wants_rows, error *err) {
    prepare(r, d, s, wants_rows);
    r->db = reader;
    return heed_gaps(r, err);
}

bool reading_finish(reading *r, bool ok, error *err) {
    arena_free(&r->memory);
    buffer_free(&r->keys);
    return feed_finish(&r->feed, ok, err);
}

bool reading_open(reading *r, engine *e, const scan *s, bool wants_rows, error *err) {
    prepare(r, CONTAINER_OF(e, depot, base), s, wants_rows);
    return depot_borrow_reader(r->depot, &r->db, &r->next_seq, err) && heed_gaps(r, err);
}

bool reading_close(reading *r, bool ok, error *err) {
    depot_return_reader(r->depot, r->db);
    return reading_finish(r, ok, err);
}

db_query reading_ask(reading *r, const char *sql, int64_t from_ns, int64_t to_ns) {
    return DB_ASK(r->db, sql, r->scan->project, r->scan->signal, from_ns, to_ns, r->remains);
}

bool reading_visit_part(reading *r, const part *p, part_visitor *visit, void *context, error *err) {
    if (!cancel_check(r->scan->cancel, err)) return false;
    bool ok = visit(r, p, context, err);
    arena_free(&r->memory);
    if (ok || !depot_suspect(r->depot, p->id, err)) return ok;
    r->scan->caveats->damaged_until_ns = INT64_MAX;
    return true;
}

bool reading_visit(reading *r, db_query q, part_visitor *visit, void *context, error *err) {
    bool ok = true;
    for (part p; ok && parts_next(&q, &p);) ok = reading_visit_part(r, &p, visit, context, err);
    return db_end(&q, ok, err);
}

bool reading_falls_back(reading *r, const part *p, const error *err) {
    return part_has(p, PIECE_ROWS) && depot_suspect(r->depot, p->id, err);
}

bool reading_sift(reading *r, const part *p, bool *may_match, error *err) {
    *may_match = true;
    if (sieve_ask(r->db, p, r->scan->filter, &r->keys, may_match, err)) return true;
    *may_match = true;
    return reading_falls_back(r, p, err);
}

void reading_miss_rows(const reading *r, const part *p) {
    r->scan->caveats->evicted_until_ns = MAX(r->scan->caveats->evicted_until_ns, p->max_ns + 1);
}

bool reading_find_level(const reading *r, const part *p, slice levels, slice *level) {
    if (level_find(levels, r->scan, level)) return true;
    if (part_has(p, PIECE_ROWS)) return false;
    const scan *s = r->scan;
    pb_reader blocks = pb_open(*level);
    for (level_piece block; level_next_block(&blocks, &block);) {
        if (scan_overlaps(s, block.from_ns, block.to_ns - 1) &&
            !level_piece_fits(&block, s->from_ns, s->to_ns, s->step_ns))
            s->caveats->hourly_until_ns = MAX(s->caveats->hourly_until_ns, block.to_ns);
    }
    return true;
}
