/* Scans a segment for exceptions. The summary's list of them answers unless the filter or the sink needs more than that
 * has, and then rows are read. */
#include "model/block/block_filter.h"
#include "model/conventions.h"
#include "store/segment/read/exception_reader.h"
#include "store/segment/read/reader_internal.h"

#define ROWS_BETWEEN_CHECKS 1024

/* The fields from which a record's exceptions are made, beside the attributes of a log. */
#define EXCEPTION_FIELDS                                                                                               \
    (BLOCK_TIME | BLOCK_TRACE | BLOCK_SPAN | BLOCK_TEXT | BLOCK_EXTRA | BLOCK_PARENT | BLOCK_DURATION | BLOCK_KIND |   \
     BLOCK_MARKS | BLOCK_SEVERITY)

typedef struct {
    segment_reader *reader;
    exception_spec *spec;
} raw_exceptions;

/* Sets the flag of each row that has a value in the column. */
static void flag_rows(const value_column *c, size_t rows, uint8_t *flags) {
    for (size_t row = 0; row < rows; row++) flags[row] |= c->codes[row] != CODE_ABSENT;
}

/* A span reports an exception in an event, and a log in its attributes. */
static bool flag_reporters(column_block *b, uint8_t *flags, error *err) {
    if (b->signal == SIGNAL_SPANS) {
        if (!block_load(b, BLOCK_EXTRA, err)) return false;
        flag_rows(&b->extra, b->rows, flags);
        return true;
    }
    value_column others;
    if (!row_group_load_others(b, &others, err)) return false;
    flag_rows(&others, b->rows, flags);
    for (size_t i = 0; i < b->attribute_count; i++) {
        if (!convention_is_exception(b->attribute_keys[i]->meaning)) continue;
        value_column column;
        if (!block_load_attribute(b, i, &column, err)) return false;
        flag_rows(&column, b->rows, flags);
    }
    return true;
}

static bool scan_block(void *context, column_block *b, error *err) {
    const raw_exceptions *raw = context;
    segment_reader *r = raw->reader;
    uint8_t *flags = ARENA_ARRAY(b->memory, uint8_t, b->rows);
    if (!flags) return account_fail(b->memory->account, err);
    if (!flag_reporters(b, flags, err)) return false;
    if (!memchr(flags, 1, b->rows)) return true;

    bool is_of_logs = b->signal == SIGNAL_LOGS;
    block_fields fields = EXCEPTION_FIELDS | block_filter_fields(r->feed.scan->filter);
    if (is_of_logs) fields |= BLOCK_OTHER_ATTRIBUTES;
    if (!block_open_records(b, fields, is_of_logs ? ATTRIBUTES_ALL : reader_filtered_attributes(r), err)) return false;
    for (size_t i = 0, seen = 0; i < b->rows; i++) {
        if (!flags[i]) continue;
        const record *row = block_record(b, i);
        if (!row) return account_fail(b->memory->account, err);
        if (++seen % ROWS_BETWEEN_CHECKS == 0 && !cancel_check(r->feed.scan->cancel, err)) return false;
        if (!feed_exceptions(&r->feed, raw->spec, row, err)) return false;
    }
    return true;
}

static bool scan_rows(segment_reader *r, exception_spec *spec, error *err) {
    const scan *s = r->feed.scan;
    bool spans = r->segment->signal == SIGNAL_SPANS;
    /* A span's event has a time of its own, so the span's rules nothing out. */
    block_set blocks;
    return prune_blocks(r, spans ? 0 : s->from_ns, spans ? INT64_MAX : s->to_ns, &blocks, err) &&
           segment_read_blocks(r, &blocks, scan_block, &(raw_exceptions){.reader = r, .spec = spec}, err);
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
