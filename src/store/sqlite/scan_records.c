/* The scans of spans and logs. Each asks a part's summary or its sieve first, and reads its rows only if it must. */
#include "store/newest.h"
#include "store/sqlite/part/aggregate_summary.h"
#include "store/sqlite/part/exception_list.h"
#include "store/sqlite/part/record_rows.h"
#include "store/sqlite/part_scan.h"
#include "store/summary/judge.h"

/* Leaves the cursor empty if the sieve rules the part out. */
static bool open_rows(part_scan *r, const part *p, record_cursor *c, error *err) {
    bool may_match;
    *c = (record_cursor){0};
    return part_scan_may_match(r, p, &may_match, err) &&
           (!may_match || record_cursor_open(c, r->db, p->id, r->scan->signal, &r->memory, err));
}

static bool give_keys(const part_scan *r, const text_list *keys, error *err) {
    summary_key_sink *sink = r->scan->keys;
    for (size_t i = 0; sink && i < keys->count; i++) {
        if (!sink->add(sink, keys->items[i], err)) return false;
    }
    return true;
}

typedef struct {
    aggregate_summary summary;
    verdict *group_verdicts, overall;
} judged_summary;

/* Without a summary that can be read, it is all VERDICT_MAYBE. */
static bool judge(part_scan *r, const part *p, span_role role, judged_summary *out, error *err) {
    *out = (judged_summary){.overall = VERDICT_MAYBE};
    if (!part_has(p, BLOB_SUMMARY)) return true;
    if (!aggregate_summary_open(&out->summary, r->db, p, &r->memory, err)) return part_scan_can_use_rows(r, p, err);
    out->group_verdicts = ARENA_ARRAY(&r->memory, verdict, out->summary.group_count);
    if (!out->group_verdicts) return account_fail(r->memory.account, err);
    out->overall = aggregate_summary_judge(&out->summary, p, &r->feed, role, out->group_verdicts);
    return give_keys(r, &out->summary.keys, err);
}

/* ---- Aggregates ---- */

static bool aggregate_part(part_scan *r, const part *p, void *context, error *err) {
    aggregate_spec *spec = context;
    bool may_match;
    judged_summary j;
    if (!part_scan_may_match(r, p, &may_match, err)) return false;
    if (!may_match) return true;
    if (!judge(r, p, spec->role, &j, err)) return false;
    if (j.overall == VERDICT_NO) return true;
    if (j.overall == VERDICT_MAYBE && !part_has(p, BLOB_ROWS)) part_scan_mark_rows_missing(r, p);
    slice level;
    if ((j.overall == VERDICT_YES || p->partition.content == PART_SUMMARY) &&
        part_scan_find_level(r, p, j.summary.levels, &level))
        return aggregate_summary_feed(&j.summary, level, j.group_verdicts, &r->feed, spec, err);

    arena_free(&r->memory);
    record_cursor c;
    if (!record_cursor_open(&c, r->db, p->id, r->scan->signal, &r->memory, err)) return false;
    while (record_cursor_next(&c)) {
        if (!part_scan_check_cancel(r, c.count, err) || !feed_aggregate(&r->feed, spec, &c.row, err)) return false;
    }
    return record_cursor_ok(&c, err);
}

bool sqlite_scan_aggregates(engine *e, const scan *s, aggregate_spec *spec, error *err) {
    part_scan r;
    bool ok =
        part_scan_open(&r, e, s, false, err) &&
        part_scan_visit_all(&r, part_scan_query(&r, PARTS_OF_SCAN, s->from_ns, s->to_ns), aggregate_part, spec, err);
    return part_scan_close(&r, ok, err);
}

/* ---- Exceptions ---- */

static bool give_reports(part_scan *r, const part *p, exception_cursor *c, exception_spec *spec, error *err) {
    for (size_t seen = 1; exception_cursor_next(c); seen++) {
        const exception *e = &c->current;
        if (!part_scan_check_cancel(r, seen, err)) return false;
        if (!scan_covers(r->scan, e->time_ns)) continue;
        if (!part_has(p, BLOB_ROWS) && summary_may_lack_words(r->scan->filter, e)) part_scan_mark_rows_missing(r, p);
        bool wanted = match_filter(&r->feed.matcher, &(match_item){.source = e->source, .exception = e});
        if (wanted && !spec->sink->add(spec->sink, e, err)) return false;
    }
    return !c->items.broken || blob_malformed(err);
}

static bool report_part(part_scan *r, const part *p, void *context, error *err) {
    exception_spec *spec = context;
    exception_cursor reports;
    if (exception_cursor_open(&reports, r->db, p, &r->memory, err)) {
        bool wants_rows = part_has(p, BLOB_ROWS) && exception_spec_prefers_rows(spec, reports.fingerprint_version);
        if (!wants_rows && exception_cursor_decides(&reports, r->scan->filter, r->scan->signal))
            return give_keys(r, &reports.keys, err) && give_reports(r, p, &reports, spec, err);
    } else if (!part_scan_can_use_rows(r, p, err)) {
        return false;
    }
    if (!part_has(p, BLOB_ROWS)) return part_scan_mark_rows_missing(r, p), true;

    arena_free(&r->memory);
    record_cursor c;
    if (!open_rows(r, p, &c, err)) return false;
    while (record_cursor_next(&c)) {
        if (!part_scan_check_cancel(r, c.count, err) || !feed_exceptions(&r->feed, spec, &c.row, err)) return false;
    }
    return record_cursor_ok(&c, err);
}

bool sqlite_scan_exceptions(engine *e, const scan *s, exception_spec *spec, error *err) {
    /* Not by the part's own times, since an event has its own. */
    static const char sql[] =
        PARTS_SELECT "INDEXED BY parts_with_exceptions WHERE project = ?1 AND signal = ?2 AND exceptions_max_ns > 0"
                     " AND exceptions_max_ns >= ?3 AND exceptions_min_ns < ?4 AND holds IN (0, ?5)";
    part_scan r;
    bool ok = part_scan_open(&r, e, s, false, err) &&
              part_scan_visit_all(&r, part_scan_query(&r, sql, s->from_ns, s->to_ns), report_part, spec, err);
    return part_scan_close(&r, ok, err);
}

/* ---- The newest rows ---- */

/* A candidate's row is its part's id, and then its number within that. */
#define ROW_NUMBER_BITS 20

static bool search_part(part_scan *r, const part *p, void *context, error *err) {
    newest *best = context;
    bool may_match;
    judged_summary j = {.overall = VERDICT_MAYBE};
    if (!part_scan_may_match(r, p, &may_match, err) ||
        (may_match && r->scan->filter->root && !judge(r, p, ROLE_NONE, &j, err)))
        return false;
    if (!may_match || j.overall == VERDICT_NO) return true;

    arena_free(&r->memory);
    record_cursor c;
    if (!record_cursor_open(&c, r->db, p->id, r->scan->signal, &r->memory, err)) return false;
    while (record_cursor_next(&c)) {
        row_position position = {c.row.time_ns, c.seq};
        if (!part_scan_check_cancel(r, c.count, err)) return false;
        if (newest_wants(best, position) && match_record(&r->feed.matcher, &c.row))
            newest_add(best, (newest_candidate){position, NULL, (size_t)p->id << ROW_NUMBER_BITS | c.count});
    }
    return record_cursor_ok(&c, err);
}

static bool search(part_scan *r, newest *best, error *err) {
    const record_spec *spec = best->spec;
    db_query q = part_scan_query(r,
                                 best->oldest_first ? PARTS_OF_SCAN "AND end_seq > ?6 ORDER BY day, min_ns"
                                                    : PARTS_OF_SCAN "AND end_seq > ?6 ORDER BY day DESC, max_ns DESC",
                                 best->from_ns, best->to_ns);
    db_bind_int(&q, 6, (int64_t)MIN(spec->first_seq, INT64_MAX));
    bool ok = true;
    for (part p; ok && parts_next(&q, &p);) {
        if (best->oldest_first ? p.min_ns >= best->to_ns : p.max_ns < best->from_ns) break;
        if (!spec->end_seq || (uint64_t)p.first_seq < spec->end_seq)
            ok = part_scan_visit(r, &p, search_part, best, err);
    }
    return db_end(&q, ok, err) && buffer_ok(&best->heap, err);
}

/* The winners that are in one part, in its order. */
typedef struct {
    const newest_candidate *next, *end;
    record_spec *spec;
} winners;

static bool fetch_part(part_scan *r, const part *p, void *context, error *err) {
    winners *w = context;
    record_cursor c;
    if (!record_cursor_open(&c, r->db, p->id, r->scan->signal, &r->memory, err)) return false;
    while (w->next < w->end && record_cursor_next(&c)) {
        if (c.count == w->next->row % (1 << ROW_NUMBER_BITS) &&
            !w->spec->sink->add(w->spec->sink, &c.row, w->next++->position, err))
            return false;
    }
    return record_cursor_ok(&c, err);
}

static int by_row(const void *a, const void *b) {
    return COMPARE(((const newest_candidate *)a)->row, ((const newest_candidate *)b)->row);
}

static bool fetch(part_scan *r, buffer *found, record_spec *spec, error *err) {
    buffer_sort(found, sizeof(newest_candidate), by_row);
    const newest_candidate *all = BUFFER_ITEMS(found, newest_candidate);
    for (size_t first = 0, end, count = BUFFER_COUNT(found, newest_candidate); first < count; first = end) {
        size_t id = all[first].row >> ROW_NUMBER_BITS;
        for (end = first; end < count && all[end].row >> ROW_NUMBER_BITS == id;) end++;
        if (!part_scan_visit(r, &(part){.id = (int64_t)id}, fetch_part, &(winners){all + first, all + end, spec}, err))
            return false;
    }
    return true;
}

bool sqlite_scan_records(engine *e, const scan *s, record_spec *spec, error *err) {
    part_scan r;
    newest best = newest_for(spec, s);
    bool ok = part_scan_open(&r, e, s, true, err) && search(&r, &best, err) && fetch(&r, &best.heap, spec, err);
    spec->next_seq = r.next_seq;
    buffer_free(&best.heap);
    return part_scan_close(&r, ok, err);
}
