/* No filter is pushed down here: DuckDB may hand over the rows of such a statement out of order. */
#include "store/segment/read/rows.h"

#include "store/segment/read/reader_internal.h"

typedef struct {
    segment_reader *reader;
    row_visitor *visitor;
    size_t next; /* No row before this one may come any more. */
    record_request request;

    /* For points. Those of one metric name are adjacent, so one family at a time is enough. */
    point_request points;
    family_members members;
    bool *matches; /* For each of its series. */
} row_scan;

static bool advance(row_scan *s, size_t number, error *err) {
    if (number < s->next) return error_fail(err, ERR_IO, "row %zu was read out of order", number);
    s->next = number + 1;
    return true;
}

static bool visit_record(record_request *self, const record *row, uint64_t seq, size_t number, error *err) {
    (void)seq;
    row_scan *s = CONTAINER_OF(self, row_scan, request);
    if (!advance(s, number, err)) return false;
    if (!match_record(&s->reader->feed.matcher, row)) return true;
    return s->visitor->visit(s->visitor, row, number, err);
}

static bool scan_records(row_scan *s, error *err) {
    segment_reader *r = s->reader;
    const scan *asked = r->feed.scan;
    block_set blocks;
    if (!prune_blocks(r, asked->from_ns, asked->to_ns, &blocks, err)) return false;
    if (block_set_is_empty(&blocks)) return true;
    verdict overall;
    if (!prune_groups(r, ROLE_NONE, &overall, err)) return false;
    if (overall == VERDICT_NO) return true;

    s->request = (record_request){.columns = s->visitor->columns,
                                  .all_attributes = s->visitor->attributes,
                                  .condition.account = asked->memory,
                                  .visit = visit_record};
    row_condition_put_times(&s->request.condition, r->segment, asked->from_ns, asked->to_ns);
    bool ok = true;
    for (size_t first = s->next / BLOCK_ROWS, end; ok && first < r->index.block_count; first = end + 1) {
        for (end = first; end < r->index.block_count && block_set_has(&blocks, end);) end++;
        if (end > first)
            ok = segment_read_records(r, &s->request, MAX(first * BLOCK_ROWS, s->next), end * BLOCK_ROWS, err);
    }
    buffer_free(&s->request.condition);
    return ok;
}

static bool family_has(const summary_family *family, uint64_t series_number) {
    return series_number - family->first_series < family->series_count;
}

static bool enter_family(row_scan *s, uint64_t series_number, error *err) {
    segment_reader *r = s->reader;
    const summary_family *family = s->members.family ? s->members.family : r->summary.families;
    const summary_family *end = r->summary.families + r->summary.family_count;
    while (family < end && !family_has(family, series_number)) family++;
    if (family == end) return segment_unknown_series(err);
    arena_reset(&r->scratch);
    if (!segment_read_family(r, family, &r->scratch, &s->members, err)) return false;
    s->matches = ARENA_ARRAY(&r->scratch, bool, family->series_count);
    if (!s->matches) return account_fail(r->scratch.account, err);
    for (size_t i = 0; i < family->series_count; i++)
        s->matches[i] = match_series(&r->feed.matcher, &s->members.series[i]);
    return true;
}

static bool visit_point(point_request *self, point *p, size_t series_number, size_t number, error *err) {
    row_scan *s = CONTAINER_OF(self, row_scan, points);
    if (!advance(s, number, err)) return false;
    bool in_family = s->members.family && family_has(s->members.family, series_number);
    if (!in_family && !enter_family(s, series_number, err)) return false;
    size_t member = series_number - s->members.family->first_series;
    p->series = &s->members.series[member];
    if (!s->matches[member]) return true;
    return s->visitor->visit(s->visitor, p, number, err);
}

static bool scan_points(row_scan *s, error *err) {
    segment_reader *r = s->reader;
    const scan *asked = r->feed.scan;
    if (!segment_reader_open_summary(r, err)) return false;
    s->points =
        (point_request){(s->visitor->columns | COLUMN(TIME) | COLUMN(SERIES)) & r->summary.columns, visit_point};
    return segment_read_points(r, &s->points, s->next, (size_t)r->segment->facts.rows, asked->from_ns, asked->to_ns, "",
                               err);
}

static bool scan_rows(row_scan *s, error *err) {
    switch (s->reader->segment->signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return scan_records(s, err);
    case SIGNAL_METRICS: return scan_points(s, err);
    }
    UNREACHABLE();
}

bool segment_read_rows(segment_reader *r, const segment *from, size_t first, row_visitor *visitor, error *err) {
    row_scan s = {.reader = r, .visitor = visitor, .next = first};
    return segment_reader_select(r, from, err) && scan_rows(&s, err) && matcher_ok(&r->feed.matcher, err);
}
