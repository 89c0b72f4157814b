/* The scans of spans and logs. Each asks a part's Bloom filter and its summary first, and reads its rows only if it
 * must. */
#include "store/newest.h"
#include "store/sqlite/part/aggregate_summary.h"
#include "store/sqlite/part/exception_list.h"
#include "store/sqlite/part/record_rows.h"
#include "store/sqlite/part_scan.h"
#include "store/summary/group_filter.h"

/* Opens a part's rows, in the place of whatever else has been read of it. */
static bool open_rows(part_scan *ps, const part *p, record_cursor *c, error *err) {
    arena_free(&ps->memory);
    return record_cursor_open(c, ps->db, p->id, ps->scan->signal, &ps->memory, err);
}

/* Passes the names of attributes on to a scan that collects them. */
static bool report_keys(const part_scan *ps, const text_list *keys, error *err) {
    summary_key_sink *sink = ps->scan->keys;
    if (!sink) return true;
    for (size_t i = 0; i < keys->count; i++) {
        if (!sink->add(sink, keys->items[i], err)) return false;
    }
    return true;
}

typedef struct {
    aggregate_summary summary;
    verdict *group_verdicts, overall;
} evaluated_summary;

/* If the part has no summary that can be read, the overall verdict is VERDICT_MAYBE. */
static bool evaluate_summary(part_scan *ps, const part *p, span_role role, evaluated_summary *out, error *err) {
    *out = (evaluated_summary){.overall = VERDICT_MAYBE};
    if (!part_has(p, BLOB_SUMMARY)) return true;
    if (!aggregate_summary_open(&out->summary, ps->db, p, &ps->memory, err)) return part_scan_can_use_rows(ps, p, err);
    out->group_verdicts = ARENA_ARRAY(&ps->memory, verdict, out->summary.group_count);
    if (!out->group_verdicts) return account_fail(ps->memory.account, err);
    out->overall = aggregate_summary_evaluate(&out->summary, p, &ps->feed, role, out->group_verdicts);
    return report_keys(ps, &out->summary.keys, err);
}

/* ---- Blocks ---- */

static bool give_rows(part_scan *ps, const part *p, scan_worker *w, error *err) {
    record_cursor c;
    if (!open_rows(ps, p, &c, err)) return false;
    while (record_cursor_next(&c)) {
        if (!scan_worker_give_row(w, &c.row, c.seq, LASTS_BUT_FOR_ITSELF, err)) return false;
    }
    return record_cursor_ok(&c, err);
}

static bool give_part(part_scan *ps, const part *p, scan_worker *w, error *err) {
    bool may_match;
    if (!part_scan_may_match(ps, p, &may_match, err)) return false;
    if (!may_match) return true;

    evaluated_summary evaluated;
    if (!evaluate_summary(ps, p, w->request->role, &evaluated, err)) return false;
    if (evaluated.overall == VERDICT_NO) return true;
    if (block_request_needs_rows(w->request, w->scan.signal)) return give_rows(ps, p, w, err);
    if (evaluated.overall == VERDICT_MAYBE && !part_has(p, BLOB_ROWS)) part_scan_mark_rows_missing(ps, p);
    if (evaluated.overall == VERDICT_YES || p->partition.content == PART_SUMMARY) {
        slice level;
        if (part_scan_find_level(ps, p, evaluated.summary.levels, &level))
            return aggregate_summary_feed(&evaluated.summary, level, evaluated.group_verdicts, w, err);
    }
    return give_rows(ps, p, w, err);
}

static bool visit_for_blocks(part_scan *ps, const part *p, void *context, error *err) {
    if (give_part(ps, p, context, err)) return scan_worker_flush(context, err);
    scan_worker_flush(context, &(error){0});
    return false;
}

static bool work_on_blocks(void *context, scan_worker *w, error *err) {
    const scan *s = &w->scan;
    part_scan ps;
    part_scan_mode mode = block_request_needs_rows(w->request, s->signal) ? PART_SCAN_ROWS : PART_SCAN_SUMMARIES;
    bool ok = part_scan_open(&ps, context, s, mode, err);
    if (ok) {
        db_query q = part_scan_query(&ps, PARTS_OF_SCAN, s->from_ns, s->to_ns);
        ok = part_scan_visit_all(&ps, q, visit_for_blocks, w, err);
    }
    return part_scan_close(&ps, ok, err);
}

bool sqlite_scan_blocks(engine *e, const scan *s, const block_spec *spec, error *err) {
    return scan_workers_run(s, spec, (scan_extent){0}, false, work_on_blocks, e, err);
}

/* ---- Exceptions ---- */

static bool feed_exception_list(part_scan *ps, const part *p, exception_cursor *c, exception_spec *spec, error *err) {
    if (!report_keys(ps, &c->keys, err)) return false;
    for (size_t count = 1; exception_cursor_next(c); count++) {
        const exception *e = &c->current;
        if (!part_scan_check_cancel(ps, count, err)) return false;
        if (!scan_covers(ps->scan, e->time_ns)) continue;
        if (!part_has(p, BLOB_ROWS) && summary_may_lack_words(ps->scan->filter, e)) part_scan_mark_rows_missing(ps, p);
        if (!match_filter(&ps->feed.matcher, &(match_item){.source = e->source, .exception = e})) continue;
        if (!spec->sink->add(spec->sink, e, err)) return false;
    }
    return exception_cursor_ok(c, err);
}

static bool feed_exception_rows(part_scan *ps, const part *p, exception_spec *spec, error *err) {
    bool may_match;
    if (!part_scan_may_match(ps, p, &may_match, err)) return false;
    if (!may_match) return true;
    record_cursor c;
    if (!open_rows(ps, p, &c, err)) return false;
    while (record_cursor_next(&c)) {
        if (!part_scan_check_cancel(ps, c.count, err) || !feed_exceptions(&ps->feed, spec, &c.row, err)) return false;
    }
    return record_cursor_ok(&c, err);
}

static bool find_exceptions(part_scan *ps, const part *p, void *context, error *err) {
    exception_spec *spec = context;
    bool has_rows = part_has(p, BLOB_ROWS);
    exception_cursor list;
    if (exception_cursor_open(&list, ps->db, p, &ps->memory, err)) {
        bool prefers_rows = has_rows && exception_spec_prefers_rows(spec, list.fingerprint_version);
        if (!prefers_rows && exception_cursor_decides(&list, ps->scan->filter, ps->scan->signal))
            return feed_exception_list(ps, p, &list, spec, err);
    } else if (!part_scan_can_use_rows(ps, p, err)) {
        return false;
    }
    if (has_rows) return feed_exception_rows(ps, p, spec, err);
    part_scan_mark_rows_missing(ps, p);
    return true;
}

bool sqlite_scan_exceptions(engine *e, const scan *s, exception_spec *spec, error *err) {
    /* Parts are chosen by the times of their exceptions and not of their rows, since an event has a time of its own. */
    static const char sql[] =
        PARTS_SELECT "INDEXED BY parts_with_exceptions WHERE project = ?1 AND signal = ?2 AND exceptions_max_ns > 0"
                     " AND exceptions_max_ns >= ?3 AND exceptions_min_ns < ?4 AND holds IN (0, ?5)";
    part_scan ps;
    bool ok = part_scan_open(&ps, e, s, PART_SCAN_SUMMARIES, err);
    if (ok) {
        db_query q = part_scan_query(&ps, sql, s->from_ns, s->to_ns);
        ok = part_scan_visit_all(&ps, q, find_exceptions, spec, err);
    }
    return part_scan_close(&ps, ok, err);
}

/* ---- Records. A search finds the positions of the rows that are wanted, and then only those are fetched. ---- */

/* A candidate's `row` has its part's id above this many bits, which hold the row's count within the part. */
#define ROW_COUNT_BITS 20

static size_t part_id_of(const newest_candidate *candidate) { return candidate->row >> ROW_COUNT_BITS; }
static size_t row_count_of(const newest_candidate *candidate) { return candidate->row % (1 << ROW_COUNT_BITS); }

static bool search_part(part_scan *ps, const part *p, void *context, error *err) {
    newest *best = context;
    bool may_match;
    if (!part_scan_may_match(ps, p, &may_match, err)) return false;
    if (!may_match) return true;
    if (ps->scan->filter->root) {
        evaluated_summary evaluated;
        if (!evaluate_summary(ps, p, ROLE_NONE, &evaluated, err)) return false;
        if (evaluated.overall == VERDICT_NO) return true;
    }

    record_cursor c;
    if (!open_rows(ps, p, &c, err)) return false;
    while (record_cursor_next(&c)) {
        row_position position = {.time_ns = c.row.time_ns, .seq = c.seq};
        if (!part_scan_check_cancel(ps, c.count, err)) return false;
        if (!newest_wants(best, position) || !match_record(&ps->feed.matcher, &c.row)) continue;
        newest_add(best, (newest_candidate){.position = position, .row = (size_t)p->id << ROW_COUNT_BITS | c.count});
    }
    return record_cursor_ok(&c, err);
}

static bool search(part_scan *ps, newest *best, error *err) {
    static const char oldest_first[] = PARTS_OF_SCAN "AND end_seq > ?6 ORDER BY day, min_ns";
    static const char newest_first[] = PARTS_OF_SCAN "AND end_seq > ?6 ORDER BY day DESC, max_ns DESC";
    const record_spec *spec = best->spec;
    db_query q = part_scan_query(ps, best->oldest_first ? oldest_first : newest_first, best->from_ns, best->to_ns);
    db_bind_int(&q, 6, (int64_t)MIN(spec->first_seq, INT64_MAX));
    bool ok = true;
    for (part p; ok && parts_next(&q, &p);) {
        /* The range narrows as candidates are found, and no later part can be nearer than this one. */
        bool is_too_far = best->oldest_first ? p.min_ns >= best->to_ns : p.max_ns < best->from_ns;
        if (is_too_far) break;
        if (spec->end_seq && (uint64_t)p.first_seq >= spec->end_seq) continue;
        ok = part_scan_visit(ps, &p, search_part, best, err);
    }
    return db_end(&q, ok, err) && buffer_ok(&best->heap, err);
}

/* The candidates that are in one part, in the order of its rows. */
typedef struct {
    const newest_candidate *next, *end;
    record_spec *spec;
} fetch_list;

static bool fetch_from_part(part_scan *ps, const part *p, void *context, error *err) {
    fetch_list *wanted = context;
    record_cursor c;
    if (!open_rows(ps, p, &c, err)) return false;
    while (wanted->next < wanted->end && record_cursor_next(&c)) {
        if (c.count != row_count_of(wanted->next)) continue;
        if (!wanted->spec->sink->add(wanted->spec->sink, &c.row, wanted->next->position, err)) return false;
        wanted->next++;
    }
    return record_cursor_ok(&c, err);
}

static int by_part_and_row(const void *left, const void *right) {
    const newest_candidate *a = left, *b = right;
    return COMPARE(a->row, b->row);
}

static bool fetch(part_scan *ps, buffer *found, record_spec *spec, error *err) {
    buffer_sort(found, sizeof(newest_candidate), by_part_and_row);
    const newest_candidate *all = BUFFER_ITEMS(found, newest_candidate);
    size_t count = BUFFER_COUNT(found, newest_candidate);
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t part_id = part_id_of(&all[first]);
        while (end < count && part_id_of(&all[end]) == part_id) end++;
        fetch_list wanted = {.next = all + first, .end = all + end, .spec = spec};
        if (!part_scan_visit(ps, &(part){.id = (int64_t)part_id}, fetch_from_part, &wanted, err)) return false;
    }
    return true;
}

bool sqlite_scan_records(engine *e, const scan *s, record_spec *spec, error *err) {
    part_scan ps;
    newest best = newest_for(spec, s);
    bool ok =
        part_scan_open(&ps, e, s, PART_SCAN_ROWS, err) && search(&ps, &best, err) && fetch(&ps, &best.heap, spec, err);
    spec->next_seq = ps.next_seq;
    buffer_free(&best.heap);
    return part_scan_close(&ps, ok, err);
}
