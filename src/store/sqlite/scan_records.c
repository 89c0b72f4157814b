/* The scans of spans and logs. Each asks a part's summary or its sieve first, and reads its rows only if it must. */
#include "store/newest.h"
#include "store/sqlite/part/aggregate_summary.h"
#include "store/sqlite/part/exception_list.h"
#include "store/sqlite/part/record_rows.h"
#include "store/sqlite/part_scan.h"
#include "store/summary/judge.h"

/* Leaves the cursor empty if the sieve rules the part out. */
static bool open_rows(reading *r, const part *p, record_cursor *c, error *err) {
    bool may_match;
    *c = (record_cursor){0};
    return reading_sift(r, p, &may_match, err) &&
           (!may_match || record_cursor_open(c, r->db, p->id, r->scan->signal, &r->memory, err));
}

static bool give_keys(const reading *r, const text_list *keys, error *err) {
    summary_key_sink *sink = r->scan->keys;
    for (size_t i = 0; sink && i < keys->count; i++) {
        if (!sink->add(sink, keys->items[i], err)) return false;
    }
    return true;
}

typedef struct {
    aggregate_summary summary;
    verdict *of_classes, overall;
} judged_summary;

/* Without a summary that can be read, it is all VERDICT_MAYBE. */
static bool judge(reading *r, const part *p, span_role role, judged_summary *out, error *err) {
    *out = (judged_summary){.overall = VERDICT_MAYBE};
    if (!part_has(p, PIECE_SUMMARY)) return true;
    if (!aggregate_summary_open(&out->summary, r->db, p, &r->memory, err)) return reading_falls_back(r, p, err);
    out->of_classes = ARENA_ARRAY(&r->memory, verdict, out->summary.group_count);
    if (!out->of_classes) return account_fail(r->memory.account, err);
    out->overall = aggregate_summary_judge(&out->summary, p, &r->feed, role, out->of_classes);
    return give_keys(r, &out->summary.keys, err);
}

/* ---- Aggregates ---- */

static bool aggregate_part(reading *r, const part *p, void *context, error *err) {
    aggregate_sink *sink = context;
    bool may_match;
    judged_summary j;
    if (!reading_sift(r, p, &may_match, err)) return false;
    if (!may_match) return true;
    if (!judge(r, p, sink->role, &j, err)) return false;
    if (j.overall == VERDICT_NO) return true;
    if (j.overall == VERDICT_MAYBE && !part_has(p, PIECE_ROWS)) reading_miss_rows(r, p);
    slice level;
    if ((j.overall == VERDICT_YES || p->lane.holds == PART_SUMMARY) &&
        reading_find_level(r, p, j.summary.levels, &level))
        return aggregate_summary_feed(&j.summary, level, j.of_classes, &r->feed, sink, err);

    arena_free(&r->memory);
    record_cursor c;
    if (!record_cursor_open(&c, r->db, p->id, r->scan->signal, &r->memory, err)) return false;
    while (record_cursor_next(&c)) {
        if (!reading_may_go_on(r, c.count, err) || !feed_aggregate(&r->feed, sink, &c.row, err)) return false;
    }
    return record_cursor_ok(&c, err);
}

bool depot_scan_aggregates(engine *e, const scan *s, aggregate_sink *sink, error *err) {
    reading r;
    bool ok = reading_open(&r, e, s, false, err) &&
              reading_visit(&r, reading_ask(&r, PARTS_OF_SCAN, s->from_ns, s->to_ns), aggregate_part, sink, err);
    return reading_close(&r, ok, err);
}

/* ---- Exceptions ---- */

static bool give_reports(reading *r, const part *p, report_cursor *c, exception_sink *sink, error *err) {
    for (size_t seen = 1; report_cursor_next(c); seen++) {
        const exception *e = &c->current;
        if (!reading_may_go_on(r, seen, err)) return false;
        if (!scan_covers(r->scan, e->time_ns)) continue;
        if (!part_has(p, PIECE_ROWS) && summary_may_lack_words(r->scan->filter, e)) reading_miss_rows(r, p);
        bool wanted = match_filter(&r->feed.matcher, &(match_item){.source = e->source, .exception = e});
        if (wanted && !sink->add(sink, e, err)) return false;
    }
    return !c->items.broken || piece_malformed(err);
}

static bool report_part(reading *r, const part *p, void *context, error *err) {
    exception_sink *sink = context;
    report_cursor reports;
    if (report_cursor_open(&reports, r->db, p, &r->memory, err)) {
        bool wants_rows = part_has(p, PIECE_ROWS) && exception_sink_wants_rows(sink, reports.fingerprint_version);
        if (!wants_rows && report_cursor_decides(&reports, r->scan->filter, r->scan->signal))
            return give_keys(r, &reports.keys, err) && give_reports(r, p, &reports, sink, err);
    } else if (!reading_falls_back(r, p, err)) {
        return false;
    }
    if (!part_has(p, PIECE_ROWS)) return reading_miss_rows(r, p), true;

    arena_free(&r->memory);
    record_cursor c;
    if (!open_rows(r, p, &c, err)) return false;
    while (record_cursor_next(&c)) {
        if (!reading_may_go_on(r, c.count, err) || !feed_exceptions(&r->feed, sink, &c.row, err)) return false;
    }
    return record_cursor_ok(&c, err);
}

bool depot_scan_exceptions(engine *e, const scan *s, exception_sink *sink, error *err) {
    /* Not by the part's own times, since an event has its own. */
    static const char sql[] =
        PARTS_SELECT "INDEXED BY parts_with_exceptions WHERE project = ?1 AND signal = ?2 AND exceptions_max_ns > 0"
                     " AND exceptions_max_ns >= ?3 AND exceptions_min_ns < ?4 AND holds IN (0, ?5)";
    reading r;
    bool ok = reading_open(&r, e, s, false, err) &&
              reading_visit(&r, reading_ask(&r, sql, s->from_ns, s->to_ns), report_part, sink, err);
    return reading_close(&r, ok, err);
}

/* ---- The newest rows ---- */

/* A candidate's row is its part's id, and then its number within that. */
#define ROW_NUMBER_BITS 20

static bool search_part(reading *r, const part *p, void *context, error *err) {
    newest *best = context;
    bool may_match;
    judged_summary j = {.overall = VERDICT_MAYBE};
    if (!reading_sift(r, p, &may_match, err) ||
        (may_match && r->scan->filter->root && !judge(r, p, ROLE_NONE, &j, err)))
        return false;
    if (!may_match || j.overall == VERDICT_NO) return true;

    arena_free(&r->memory);
    record_cursor c;
    if (!record_cursor_open(&c, r->db, p->id, r->scan->signal, &r->memory, err)) return false;
    while (record_cursor_next(&c)) {
        row_position position = {c.row.time_ns, c.seq};
        if (!reading_may_go_on(r, c.count, err)) return false;
        if (newest_wants(best, position) && match_record(&r->feed.matcher, &c.row))
            newest_add(best, (newest_candidate){position, NULL, (size_t)p->id << ROW_NUMBER_BITS | c.count});
    }
    return record_cursor_ok(&c, err);
}

static bool search(reading *r, newest *best, error *err) {
    const record_sink *sink = best->sink;
    db_query q = reading_ask(r,
                             sink->oldest_first ? PARTS_OF_SCAN "AND end_seq > ?6 ORDER BY day, min_ns"
                                                : PARTS_OF_SCAN "AND end_seq > ?6 ORDER BY day DESC, max_ns DESC",
                             best->from_ns, best->to_ns);
    db_bind_int(&q, 6, (int64_t)MIN(sink->first_seq, INT64_MAX));
    bool ok = true;
    for (part p; ok && parts_next(&q, &p);) {
        if (sink->oldest_first ? p.min_ns >= best->to_ns : p.max_ns < best->from_ns) break;
        if (!sink->end_seq || (uint64_t)p.first_seq < sink->end_seq)
            ok = reading_visit_part(r, &p, search_part, best, err);
    }
    return db_end(&q, ok, err) && buffer_ok(&best->heap, err);
}

/* The winners that are in one part, in its order. */
typedef struct {
    const newest_candidate *next, *end;
    record_sink *sink;
} winners;

static bool fetch_part(reading *r, const part *p, void *context, error *err) {
    winners *w = context;
    record_cursor c;
    if (!record_cursor_open(&c, r->db, p->id, r->scan->signal, &r->memory, err)) return false;
    while (w->next < w->end && record_cursor_next(&c)) {
        if (c.count == w->next->row % (1 << ROW_NUMBER_BITS) &&
            !w->sink->add(w->sink, &c.row, w->next++->position, err))
            return false;
    }
    return record_cursor_ok(&c, err);
}

static int by_row(const void *a, const void *b) {
    return COMPARE(((const newest_candidate *)a)->row, ((const newest_candidate *)b)->row);
}

static bool fetch(reading *r, buffer *found, record_sink *sink, error *err) {
    buffer_sort(found, sizeof(newest_candidate), by_row);
    const newest_candidate *all = BUFFER_ITEMS(found, newest_candidate);
    for (size_t first = 0, end, count = BUFFER_COUNT(found, newest_candidate); first < count; first = end) {
        size_t id = all[first].row >> ROW_NUMBER_BITS;
        for (end = first; end < count && all[end].row >> ROW_NUMBER_BITS == id;) end++;
        if (!reading_visit_part(r, &(part){.id = (int64_t)id}, fetch_part, &(winners){all + first, all + end, sink},
                                err))
            return false;
    }
    return true;
}

bool depot_scan_newest(engine *e, const scan *s, record_sink *sink, error *err) {
    reading r;
    newest best = newest_for(sink, s);
    bool ok = reading_open(&r, e, s, true, err) && search(&r, &best, err) && fetch(&r, &best.heap, sink, err);
    sink->next_seq = r.next_seq;
    buffer_free(&best.heap);
    return reading_close(&r, ok, err);
}
