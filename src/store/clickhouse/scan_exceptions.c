/* The scan of exceptions: from their narrow table where that decides the filter, and otherwise from rows. */
#include <inttypes.h>

#include "model/exceptions/masked_message.h"
#include "store/clickhouse/condition.h"
#include "store/clickhouse/record_reader.h"
#include "store/clickhouse/scan_history.h"

typedef struct {
    ch_record_reader reader;
    exception_spec *spec;
    bool holds_back;      /* It gives the sink no report of version 1 from the narrow table. */
    bool held_back;       /* It has met one. */
    int64_t rows_from_ns; /* The time of the earliest row that it has read. */
} reporting;

static bool take_ends(void *context, pb_reader *from, error *err) {
    exception_spec *spec = context;
    exception first = {.group = ch_u64(from)}, last = first;
    first.time_ns = ch_i64(from);
    last.time_ns = ch_i64(from);
    return from->broken || (spec->sink->add(spec->sink, &first, err) && spec->sink->add(spec->sink, &last, err));
}

static bool take_report(void *context, pb_reader *from, error *err) {
    reporting *p = context;
    ch_reading *r = p->reader.reading;
    exception e = {.time_ns = ch_i64(from)};
    uint64_t id = ch_u64(from);
    e.source = table_find(&r->sources, SLICE_OF_OBJECT(id));
    e.group = ch_u64(from);
    e.occurrence = ch_u64(from);
    e.type = pb_read_bytes(from);
    masked_message_decode(&e, pb_read_bytes(from));
    if (!exception_decode_particulars(&e, pb_read_bytes(from))) pb_break(from);
    if (p->holds_back && e.traits & EXCEPTION_OF_VERSION_1) {
        p->held_back = true;
        return true;
    }
    return from->broken || !e.source ||
           !match_filter(&r->feed.matcher, &(match_item){.source = e.source, .exception = &e}) ||
           p->spec->sink->add(p->spec->sink, &e, err);
}

static bool take_reporter(void *context, pb_reader *from, error *err) {
    reporting *p = context;
    int64_t time_ns = ch_i64(from);
    if (!ch_read_record(&p->reader, from, err)) return false;
    p->reader.row.time_ns = time_ns;
    p->rows_from_ns = MIN(p->rows_from_ns, time_ns);
    return from->broken || !p->reader.row.source ||
           feed_exceptions(&p->reader.reading->feed, p->spec, &p->reader.row, err);
}

/* Words need rows, since the narrow table has only the start of a long message. */
static bool narrow_table_decides(const filter *f) {
    for (size_t i = 0; i < f->term_count; i++) {
        term_field field = f->terms[i]->field;
        if (field < TERM_RESOURCE_ATTRIBUTE || field > TERM_ISSUE) return false;
    }
    return true;
}

static ch_statement select_reports(const ch_reading *r, const char *columns) {
    ch_statement s = ch_select(r);
    ch_sql(&s, "%s", columns);
    ch_put_from(r, &s, TABLE_EXCEPTIONS);
    ch_put_range(&s, "reported_ns", r->scan->from_ns, r->scan->to_ns);
    return s;
}

/* `condition` is empty, or " AND ...". */
static bool report_rows(reporting *p, const char *condition, error *err) {
    ch_reading *r = p->reader.reading;
    const scan *asked = r->scan;
    ch_statement s = ch_select_records(&p->reader);
    if (asked->signal == SIGNAL_LOGS) ch_put_range(&s, "time_ns", asked->from_ns, asked->to_ns);
    ch_sql(&s, "%s AND arrayExists(t -> 1", condition);
    ch_put_range(&s, "t", asked->from_ns, asked->to_ns);
    ch_sql(&s, ", exceptions.time_ns)");
    return ch_fetch(r, &s, take_reporter, p, err);
}

static bool report_narrowly(reporting *p, error *err) {
    static const char columns[] = "reported_ns, source, issue, occurrence, type, message, particulars";
    ch_reading *r = p->reader.reading;
    p->holds_back = exception_spec_prefers_rows(p->spec, 1);
    ch_statement s = select_reports(r, columns);
    if (!ch_fetch(r, &s, take_report, p, err)) return false;
    if (!p->held_back) return true;

    /* Rows expire by the day and the oldest first, so the narrow table must do for the days before the first row. */
    if (!report_rows(p, " AND empty(exception_particulars)", err)) return false;
    p->holds_back = false;
    s = select_reports(r, columns);
    ch_sql(&s, " AND empty(particulars) AND day < %" PRId64, p->rows_from_ns / DAY_NS);
    return ch_fetch(r, &s, take_report, p, err);
}

static bool report(ch_reading *r, exception_spec *spec, error *err) {
    const scan *asked = r->scan;
    if (spec->kind == REPORTS_FIRST_AND_LAST && !asked->filter->root) {
        ch_statement s = select_reports(r, "issue, min(reported_ns), max(reported_ns)");
        ch_sql(&s, " GROUP BY issue");
        return ch_fetch(r, &s, take_ends, spec, err);
    }
    if (!ch_load_sources(r, true, err)) return false;
    if (table_count(&r->sources) == 0) return true;
    reporting p = {.reader = ch_record_reader_for(r, PARTS_ALL), .spec = spec, .rows_from_ns = INT64_MAX};
    bool needs_rows = !narrow_table_decides(asked->filter);
    if (needs_rows) ch_need_rows(r);
    bool ok = needs_rows ? report_rows(&p, "", err) : report_narrowly(&p, err);
    ch_record_reader_free(&p.reader);
    return ok;
}

bool ch_scan_exceptions(engine *e, const scan *s, exception_spec *spec, error *err) {
    ch_reading r;
    bool ok = ch_reading_open(&r, e, s, err) && report(&r, spec, err) && ch_history_exceptions(&r, spec, err);
    return ch_reading_close(&r, ok, err);
}
