/* Scans a segment for exceptions. The summary's list of them answers unless the filter or the sink needs more than that
 * has, and then rows are read. */
#include "store/segment/read/exception_reader.h"
#include "store/segment/read/reader_internal.h"

typedef struct {
    record_request request;
    feed *feed;
    exception_spec *spec;
} raw_exceptions;

static bool visit(record_request *self, const record *row, uint64_t seq, size_t number, error *err) {
    (void)seq;
    (void)number;
    raw_exceptions *raw = CONTAINER_OF(self, raw_exceptions, request);
    return feed_exceptions(raw->feed, raw->spec, row, err);
}

/* Returns the columns from which a record's exceptions are made. */
static column_set exception_columns(signal_kind signal) {
    column_set common = COLUMN(TIME) | COLUMN(TRACE) | COLUMN(SPAN);
    switch (signal) {
    case SIGNAL_SPANS:
        return common | COLUMN(NAME) | COLUMN(EXTRA) | COLUMN(PARENT) | COLUMN(DURATION) | COLUMN(KIND) | COLUMN(MARKS);
    case SIGNAL_LOGS: return common | COLUMN(BODY) | COLUMN(SEVERITY);
    case SIGNAL_METRICS: break;
    }
    UNREACHABLE();
}

static bool scan_rows(segment_reader *r, exception_spec *spec, error *err) {
    const scan *s = r->feed.scan;
    bool spans = r->segment->signal == SIGNAL_SPANS;
    /* A span's event has a time of its own, so the span's rules nothing out. */
    int64_t from_ns = spans ? 0 : s->from_ns;
    int64_t to_ns = spans ? INT64_MAX : s->to_ns;
    block_set blocks;
    if (!prune_blocks(r, from_ns, to_ns, &blocks, err)) return false;
    raw_exceptions raw = {
        .request = {.columns = exception_columns(r->segment->signal), .all_attributes = !spans, .visit = visit},
        .feed = &r->feed,
        .spec = spec,
    };
    record_request_narrow(r, &raw.request, from_ns, to_ns);
    if (spans) buffer_text(&raw.request.condition, " AND extra IS NOT NULL");
    bool ok = segment_read_blocks(r, &raw.request, &blocks, err);
    buffer_free(&raw.request.condition);
    return ok;
}

/* Whether the filter needs only what the summary lists: the source, the type and the message. */
static bool summary_decides(const segment_reader *r) {
    const filter *f = r->feed.scan->filter;
    for (size_t i = 0; i < f->term_count; i++) {
        if (r->term_keys[i] || (f->terms[i]->field == TERM_WORDS && r->summary.exceptions_cut)) return false;
    }
    return !summary_needs_rows(f, r->segment->signal);
}

static bool scan_part(segment_reader *r, extent where, exception_spec *spec, error *err) {
    slice part;
    if (!segment_read_part(r, where, &part, err)) return false;
    pb_reader reports = pb_open(part);
    for (exception e = {0}; exception_reader_next(&reports, &r->summary, &e);) {
        if (!scan_covers(r->feed.scan, e.time_ns)) continue;
        if (!segment_has_rows(r->segment) && summary_may_lack_words(r->feed.scan->filter, &e)) reader_miss_rows(r);
        bool wanted = match_filter(&r->feed.matcher, &(match_item){.source = e.source, .exception = &e});
        if (wanted && !spec->sink->add(spec->sink, &e, err)) return false;
    }
    if (reports.broken) return summary_malformed(err);
    return cancel_check(r->feed.scan->cancel, err);
}

/* Whether the scan asks only for what the summary knows of each fingerprint: its first and its last time. */
static bool issues_suffice(const segment_reader *r, const exception_spec *spec) {
    const scan *s = r->feed.scan;
    const segment_facts *facts = &r->segment->facts;
    return spec->kind == REPORTS_FIRST_AND_LAST && r->summary.issues.len && !s->filter->root &&
           scan_covers(s, facts->exceptions_min_ns) && scan_covers(s, facts->exceptions_max_ns);
}

static bool scan_issues(segment_reader *r, exception_spec *spec, error *err) {
    slice part;
    pb_reader where = pb_open(r->summary.issues);
    if (!container_read_part(&r->summary_file, extent_read(&where), &r->memory, &part, err)) return false;
    for (pb_reader issues = pb_open(part); pb_more(&issues);) {
        exception first = {.fingerprint = pb_read_fixed(&issues, 8)};
        exception last = first;
        first.time_ns = (int64_t)pb_read_varint(&issues);
        last.time_ns = (int64_t)((uint64_t)first.time_ns + pb_read_varint(&issues));
        if (issues.broken) return summary_malformed(err);
        if (!spec->sink->add(spec->sink, &first, err) || !spec->sink->add(spec->sink, &last, err)) return false;
    }
    return true;
}

bool segment_scan_exceptions(segment_reader *r, const segment *from, exception_spec *spec, error *err) {
    if (!segment_reader_select(r, from, err) || !segment_reader_open_summary(r, err)) return false;
    if (issues_suffice(r, spec)) return scan_issues(r, spec, err);
    bool decides = summary_decides(r);
    if (segment_has_rows(from) && (!decides || exception_spec_prefers_rows(spec, r->summary.fingerprint_version)))
        return scan_rows(r, spec, err);
    if (!decides) {
        reader_miss_rows(r);
        return true;
    }
    exception_part part;
    for (pb_reader parts = pb_open(r->summary.exceptions); exception_reader_next_part(&parts, &part);) {
        if (scan_overlaps(r->feed.scan, part.min_ns, part.max_ns) && !scan_part(r, part.where, spec, err)) return false;
    }
    return true;
}
