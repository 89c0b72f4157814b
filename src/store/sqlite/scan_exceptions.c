/* The scan of exceptions. A part's list of them answers if it can decide the filter, and otherwise its rows do. */
#include "store/sqlite/part/exception_list.h"
#include "store/sqlite/part/record_rows.h"
#include "store/sqlite/part_scan.h"
#include "store/summary/group_filter.h"

static bool feed_exception_list(part_scan *ps, const part *p, exception_cursor *c, exception_spec *spec, error *err) {
    if (!part_scan_report_keys(ps, &c->keys, err)) return false;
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
    arena_free(&ps->memory); /* The list of exceptions is no longer needed. */
    if (!record_cursor_open(&c, ps->db, p->id, ps->scan->signal, &ps->memory, err)) return false;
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
