#include "store/segment/read/rows.h"

#include "model/block/block_filter.h"
#include "store/segment/read/reader_internal.h"

typedef struct {
    segment_reader *reader;
    row_visitor *visitor;
    size_t next; /* No row before this one may come any more. */

    /* For points. Those of one metric name are adjacent, so one family at a time is enough. */
    point_request points;
    family_members members;
    bool *matches; /* For each of its series. */
} row_scan;

static bool scan_block(void *context, column_block *b, error *err) {
    const row_scan *s = context;
    const scan *asked = s->reader->feed.scan;
    size_t first_row = row_group_of(b)->first_row;
    if (first_row + b->rows <= s->next) return true;
    row_selection rows = selection_of_all(b->rows);
    if (!block_filter_times(b, asked->from_ns, asked->to_ns, &rows, err) ||
        !block_filter(b, &s->reader->feed.matcher, &rows, err))
        return false;
    if (rows.count == 0) return true;
    if (!block_open_records(b, BLOCK_ALL_FIELDS, s->visitor->attributes ? ATTRIBUTES_ALL : 0, err)) return false;
    for (size_t i = 0; i < rows.count; i++) {
        size_t number = first_row + rows.rows[i];
        if (number < s->next) continue;
        const record *row = block_record(b, rows.rows[i]);
        if (!row) return account_fail(b->memory->account, err);
        if (!s->visitor->visit(s->visitor, row, number, err)) return false;
    }
    return true;
}

static bool scan_records(row_scan *s, error *err) {
    segment_reader *r = s->reader;
    const scan *asked = r->feed.scan;
    block_set blocks;
    return prune_blocks(r, asked->from_ns, asked->to_ns, &blocks, err) && segment_reader_open_summary(r, err) &&
           segment_read_blocks(r, &blocks, scan_block, s, err);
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
    s->points = (point_request){.columns = s->visitor->columns, .visit = visit_point};
    return segment_read_points(r, &s->points, s->next, (size_t)r->segment->facts.rows, asked->from_ns, asked->to_ns,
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
