#include "store/sqlite/part_scan.h"

#include "store/sqlite/part/bloom.h"
#include "store/sqlite/part/gaps.h"
#include "store/summary/group_filter.h"

static void prepare(part_scan *ps, sqlite_store *store, const scan *s, part_scan_mode mode) {
    bool needs_rows = mode == PART_SCAN_ROWS || summary_needs_rows(s->filter, s->signal);
    *ps = (part_scan){
        .store = store,
        .scan = s,
        .fallback = needs_rows ? PART_KEPT_ROWS : PART_SUMMARY,
        .memory.account = s->memory,
        .bloom_keys.account = s->memory,
    };
    feed_init(&ps->feed, s);
}

static bool add_caveats(part_scan *ps, error *err) {
    assert(db_transaction_of(ps->db) == DB_READ_TRANSACTION);
    gap_cause removal = ps->fallback == PART_KEPT_ROWS ? GAP_ROWS_REMOVED : GAP_SUMMARIES_REMOVED;
    return gaps_add_to_caveats(ps->db, ps->scan, removal, err);
}

bool part_scan_open(part_scan *ps, engine *e, const scan *s, part_scan_mode mode, error *err) {
    prepare(ps, sqlite_store_of(e), s, mode);
    ps->owns_db = true;
    return reader_pool_acquire(ps->store->readers, &ps->db, &ps->next_seq, err) && add_caveats(ps, err);
}

bool part_scan_open_on(part_scan *ps, sqlite_store *store, db *reader, const scan *s, part_scan_mode mode, error *err) {
    prepare(ps, store, s, mode);
    ps->db = reader;
    return add_caveats(ps, err);
}

void part_scan_join(part_scan *ps, const part_scan *opened, const scan *s) {
    prepare(ps, opened->store, s, opened->fallback == PART_KEPT_ROWS ? PART_SCAN_ROWS : PART_SCAN_SUMMARIES);
    ps->db = opened->db;
}

bool part_scan_close(part_scan *ps, bool ok, error *err) {
    if (ps->owns_db) reader_pool_release(ps->store->readers, ps->db);
    arena_free(&ps->memory);
    buffer_free(&ps->bloom_keys);
    return feed_finish(&ps->feed, ok, err);
}

db_query part_scan_query(part_scan *ps, const char *sql, int64_t from_ns, int64_t to_ns) {
    return DB_QUERY(ps->db, sql, ps->scan->project, ps->scan->signal, from_ns, to_ns, ps->fallback);
}

bool part_scan_visit(part_scan *ps, const part *p, part_visitor *visit, void *context, error *err) {
    if (!cancel_check(ps->scan->cancel, err)) return false;
    bool ok = visit(ps, p, context, err);
    arena_free(&ps->memory);
    if (ok) return true;
    if (!write_queue_report_damage(ps->store->queue, p->id, err)) return false;
    ps->scan->caveats->damaged_until_ns = INT64_MAX;
    return true;
}

bool part_scan_visit_all(part_scan *ps, db_query q, part_visitor *visit, void *context, error *err) {
    bool ok = true;
    for (part p; ok && parts_next(&q, &p);) ok = part_scan_visit(ps, &p, visit, context, err);
    return db_end(&q, ok, err);
}

bool part_scan_can_use_rows(part_scan *ps, const part *p, const error *err) {
    if (!part_has(p, BLOB_ROWS)) return false;
    return write_queue_report_damage(ps->store->queue, p->id, err);
}

bool part_scan_may_match(part_scan *ps, const part *p, bool *may_match, error *err) {
    if (part_bloom_may_match(ps->db, p, ps->scan->filter, &ps->bloom_keys, may_match, err)) return true;
    assert(*may_match);
    return part_scan_can_use_rows(ps, p, err);
}

void part_scan_mark_rows_missing(const part_scan *ps, const part *p) {
    scan_caveats *caveats = ps->scan->caveats;
    caveats->evicted_until_ns = MAX(caveats->evicted_until_ns, p->max_ns + 1);
}

bool part_scan_report_keys(const part_scan *ps, const text_list *keys, error *err) {
    summary_key_sink *sink = ps->scan->keys;
    if (!sink) return true;
    for (size_t i = 0; i < keys->count; i++) {
        if (!sink->add(sink, keys->items[i], err)) return false;
    }
    return true;
}

bool part_scan_find_level(const part_scan *ps, const part *p, slice levels, slice *level) {
    if (part_levels_find(levels, ps->scan, level)) return true;
    if (part_has(p, BLOB_ROWS)) return false;
    scan_caveats *caveats = ps->scan->caveats;
    int64_t until_ns = part_level_inexact_until_ns(*level, ps->scan);
    caveats->hourly_until_ns = MAX(caveats->hourly_until_ns, until_ns);
    return true;
}
