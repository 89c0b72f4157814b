/* The scan of exceptions. It reads the table `exceptions`, which has one narrow row for each report, where that is
 * enough to decide the filter. Otherwise it reads the spans or logs that hold the reports. */

#include "model/exceptions/masked_message.h"
#include "model/filter/key.h"
#include "store/clickhouse/read/condition.h"
#include "store/clickhouse/read/record_reader.h"
#include "store/clickhouse/read/scan_history.h"
#include "store/clickhouse/read/scans.h"

typedef struct {
    ch_record_reader reader;
    exception_spec *spec;
    bool skips_version_1; /* Reports with a fingerprint of version 1 are left to be made anew from their rows. */
    bool has_skipped;     /* There was such a report. */
    int64_t rows_from_ns; /* The time of the earliest span or log that has been read. */
} exception_scan;

static bool take_first_and_last(void *context, pb_reader *from, error *err) {
    exception_spec *spec = context;
    exception first = {.fingerprint = ch_u64(from)}, last = first;
    first.time_ns = ch_i64(from);
    last.time_ns = ch_i64(from);
    if (from->broken) return true;
    return spec->sink->add(spec->sink, &first, err) && spec->sink->add(spec->sink, &last, err);
}

static bool take_report(void *context, pb_reader *from, error *err) {
    exception_scan *x = context;
    ch_scan_state *state = x->reader.state;
    exception e = {.time_ns = ch_i64(from)};
    uint64_t id = ch_u64(from);
    e.source = table_find(&state->sources, SLICE_OF_OBJECT(id));
    e.fingerprint = ch_u64(from);
    e.occurrence = ch_u64(from);
    e.type = pb_read_bytes(from);
    masked_message_decode(&e, pb_read_bytes(from));
    if (!exception_decode_particulars(&e, pb_read_bytes(from))) pb_break(from);
    if (x->skips_version_1 && e.traits & EXCEPTION_OF_VERSION_1) {
        x->has_skipped = true;
        return true;
    }
    if (from->broken || !e.source) return true;
    if (!match_filter(&state->feed.matcher, &(match_item){.source = e.source, .exception = &e})) return true;
    return x->spec->sink->add(x->spec->sink, &e, err);
}

static bool take_row(void *context, pb_reader *from, error *err) {
    exception_scan *x = context;
    int64_t time_ns = ch_i64(from);
    if (!ch_read_record(&x->reader, from, err)) return false;
    x->reader.row.time_ns = time_ns;
    x->rows_from_ns = MIN(x->rows_from_ns, time_ns);
    if (from->broken || !x->reader.row.source) return true;
    return feed_exceptions(&x->reader.state->feed, x->spec, &x->reader.row, err);
}

/* Whether the table `exceptions` has all that the filter looks at. Words need rows, since that table has only the start
 * of a long message. */
static bool reports_decide(const filter *f) {
    for (size_t i = 0; i < f->term_count; i++) {
        if (!key_is_of_source(f->terms[i]) && f->terms[i]->field != TERM_ISSUE) return false;
    }
    return true;
}

static ch_statement select_reports(const ch_scan_state *state, const char *columns) {
    ch_statement s = ch_select(state);
    ch_sql(&s, "%s", columns);
    ch_put_from(state, &s, CH_TABLE_EXCEPTIONS);
    ch_put_range(&s, "reported_ns", state->scan->from_ns, state->scan->to_ns);
    return s;
}

/* `condition` is empty, or " AND ...". */
static bool read_from_rows(exception_scan *x, const char *condition, error *err) {
    ch_scan_state *state = x->reader.state;
    const scan *asked = state->scan;
    ch_statement s = ch_select(state);
    ch_sql(&s, "time_ns");
    ch_put_record_columns(&x->reader, &s, CH_OF_ROW);
    ch_put_from(state, &s, ch_rows_table(asked->signal));
    ch_put_condition(state, &s, CH_FROM_ROWS);
    if (asked->signal == SIGNAL_LOGS) ch_put_range(&s, "time_ns", asked->from_ns, asked->to_ns);
    ch_sql(&s, "%s AND arrayExists(t -> 1", condition);
    ch_put_range(&s, "t", asked->from_ns, asked->to_ns);
    ch_sql(&s, ", exceptions.time_ns)");
    return ch_fetch(state, &s, take_row, x, err);
}

static bool read_from_reports(exception_scan *x, error *err) {
    static const char columns[] = "reported_ns, source, issue, occurrence, type, message, particulars";
    ch_scan_state *state = x->reader.state;
    x->skips_version_1 = exception_spec_prefers_rows(x->spec, 1);
    ch_statement s = select_reports(state, columns);
    if (!ch_fetch(state, &s, take_report, x, err)) return false;
    if (!x->has_skipped) return true;

    /* Rows expire by the day and the oldest first, so for the days before the first row, the skipped reports must do.
     */
    if (!read_from_rows(x, " AND empty(exception_particulars)", err)) return false;
    x->skips_version_1 = false;
    s = select_reports(state, columns);
    ch_sql(&s, " AND empty(particulars) AND day < %" PRId64, x->rows_from_ns / DAY_NS);
    return ch_fetch(state, &s, take_report, x, err);
}

static bool read_exceptions(ch_scan_state *state, exception_spec *spec, error *err) {
    const scan *asked = state->scan;
    if (spec->kind == REPORTS_FIRST_AND_LAST && !asked->filter->root) {
        ch_statement s = select_reports(state, "issue, min(reported_ns), max(reported_ns)");
        ch_sql(&s, " GROUP BY issue");
        return ch_fetch(state, &s, take_first_and_last, spec, err);
    }
    if (!ch_load_sources(state, true, err)) return false;
    if (table_count(&state->sources) == 0) return true;
    exception_scan x = {
        .reader = ch_record_reader_for(state, BLOCK_ALL_FIELDS, false), .spec = spec, .rows_from_ns = INT64_MAX};
    bool ok;
    if (reports_decide(asked->filter)) {
        ok = read_from_reports(&x, err);
    } else {
        ch_note_expired_rows(state);
        ok = read_from_rows(&x, "", err);
    }
    ch_record_reader_free(&x.reader);
    return ok;
}

bool ch_scan_exceptions(ch_scan_state *state, exception_spec *spec, error *err) {
    return read_exceptions(state, spec, err) && ch_history_exceptions(state, spec, err);
}
