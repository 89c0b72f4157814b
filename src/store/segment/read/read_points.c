/* Rebuilds series from a summary's lists, and points from the file of rows. */
#include "store/segment/read/reader_internal.h"

#define POINT_COLUMNS                                                                                                  \
    (COLUMN(FLAGS) | COLUMN(START) | COLUMN(SCALED) | COLUMN(DECIMALS) | COLUMN(DOUBLE) | COLUMN(OBSERVATIONS) |       \
     COLUMN(BUCKETS) | COLUMN(EXEMPLARS))

bool segment_read_family(segment_reader *r, const summary_family *family, arena *memory, family_members *out,
                         error *err) {
    slice part;
    if (!container_read_part(&r->summary_file, family->series, memory, &part, err)) return false;
    if (family->series_count > part.len) return summary_malformed(err);
    *out = (family_members){.family = family,
                            .series = ARENA_ARRAY(memory, series, family->series_count),
                            .points = ARENA_ARRAY(memory, uint64_t, family->series_count)};
    if (!out->series || !out->points) return account_fail(memory->account, err);
    pb_reader listed = pb_open(part);
    size_t number = 0;
    for (const summary_stream *stream = family->streams; stream < family->streams + family->stream_count; stream++) {
        hash128 metric_id = series_metric_id(stream->source, stream->metric);
        uint64_t unlisted = stream->points;
        for (size_t end = number + stream->series_count; number < end; number++) {
            slice attributes = pb_read_bytes(&listed);
            out->series[number] = (series){.id = series_id(metric_id, attributes),
                                           .source = stream->source,
                                           .metric = stream->metric,
                                           .attributes = attributes};
            out->points[number] = pb_read_varint(&listed);
            if (__builtin_sub_overflow(unlisted, out->points[number], &unlisted)) pb_break(&listed);
        }
    }
    if (listed.broken) return summary_malformed(err);
    return true;
}

/* ---- Points ---- */

/* The columns of one row group. Those that were not read have neither numbers nor texts. */
typedef struct {
    table_cells by_id[COLUMN_COUNT];
} point_columns;

static bool has(const point_columns *c, column_id column, size_t row) {
    const table_cells *cells = &c->by_id[column];
    return (cells->numbers || cells->texts) && parquet_is_present(cells->present, row);
}

static uint64_t number_at(const point_columns *c, column_id column, size_t row) {
    return c->by_id[column].numbers ? c->by_id[column].numbers[row] : 0;
}

static slice text_in(const point_columns *c, column_id column, size_t row) {
    return has(c, column, row) ? c->by_id[column].texts[row] : (slice){0};
}

static value read_value(const point_columns *c, size_t row) {
    if (has(c, COLUMN_DOUBLE, row)) return value_of_double(pb_double(number_at(c, COLUMN_DOUBLE, row)));
    if (!has(c, COLUMN_SCALED, row)) return (value){0};
    int64_t scaled = (int64_t)number_at(c, COLUMN_SCALED, row);
    if (!has(c, COLUMN_DECIMALS, row)) return value_of_int(scaled);
    return value_of_double(decimal_unscale(scaled, (uint8_t)number_at(c, COLUMN_DECIMALS, row)));
}

static bool visit_point(point_request *q, const point_columns *c, size_t row, error *err) {
    point_extra extra = {.flags = (uint32_t)number_at(c, COLUMN_FLAGS, row),
                         .count = number_at(c, COLUMN_OBSERVATIONS, row),
                         .buckets = text_in(c, COLUMN_BUCKETS, row),
                         .exemplars = text_in(c, COLUMN_EXEMPLARS, row)};
    point p = {.time_ns = (int64_t)number_at(c, COLUMN_TIME, row),
               .start_ns = (int64_t)number_at(c, COLUMN_START, row),
               .series = NULL,
               .value = read_value(c, row),
               .extra = &extra};
    return q->visit(q, &p, number_at(c, COLUMN_SERIES, row), err);
}

/* One call of segment_read_points. */
typedef struct {
    segment_reader *reader;
    row_file *file;
    point_request *request;
    size_t first, end;
    int64_t from_ns, to_ns;
} point_scan;

/* Sets `*wanted` to whether the footer leaves it open that the row group has a point for the scan. */
static bool may_have_points(const point_scan *s, size_t group, bool *wanted, error *err) {
    const parquet_group *rows = &s->file->table.footer.groups[group];
    *wanted = rows->first_row < s->end && rows->first_row + rows->rows > s->first;
    if (!*wanted) return true;
    int64_t min_ns, max_ns;
    parquet_chunk exemplars;
    if (!row_file_times(s->file, group, &min_ns, &max_ns, err) ||
        !row_file_chunk(s->file, group, s->file->places[COLUMN_EXEMPLARS], &exemplars, err))
        return false;
    *wanted = max_ns >= s->from_ns && min_ns < s->to_ns && (exemplars.count || !s->request->only_with_exemplars);
    return true;
}

static bool read_columns(point_scan *s, size_t group, point_columns *out, error *err) {
    *out = (point_columns){0};
    if (!reader_take_turn(s->reader, group, err)) return false;
    arena *memory = s->reader->group.columns;
    for (column_set left = (s->request->columns & POINT_COLUMNS) | COLUMN(TIME) | COLUMN(SERIES); left;) {
        column_id column = columns_take(&left);
        size_t place = s->file->places[column];
        parquet_chunk chunk;
        if (!row_file_chunk(s->file, group, place, &chunk, err)) return false;
        if (chunk.count && !table_reader_cells(&s->file->table, group, place, memory, &out->by_id[column], err))
            return false;
    }
    return true;
}

static bool scan_row_group(point_scan *s, size_t group, error *err) {
    bool wanted;
    if (!may_have_points(s, group, &wanted, err)) return false;
    if (!wanted) return true;
    point_columns c;
    if (!read_columns(s, group, &c, err)) return false;
    const parquet_group *rows = &s->file->table.footer.groups[group];
    size_t end = MIN(s->end, rows->first_row + rows->rows);
    for (size_t number = MAX(s->first, rows->first_row); number < end; number++) {
        size_t row = number - rows->first_row;
        int64_t time_ns = (int64_t)number_at(&c, COLUMN_TIME, row);
        if (time_ns < s->from_ns || time_ns >= s->to_ns) continue;
        if (s->request->only_with_exemplars && !has(&c, COLUMN_EXEMPLARS, row)) continue;
        if (!visit_point(s->request, &c, row, err)) return false;
    }
    return true;
}

bool segment_read_points(segment_reader *r, point_request *request, size_t first, size_t end, int64_t from_ns,
                         int64_t to_ns, error *err) {
    const parquet_footer *footer;
    if (!segment_open_rows(r, &footer, err)) return false;
    point_scan s = {.reader = r,
                    .file = &r->rows,
                    .request = request,
                    .first = first,
                    .end = end,
                    .from_ns = from_ns,
                    .to_ns = to_ns};
    bool ok = true;
    for (size_t group = 0; ok && group < footer->group_count; group++) ok = scan_row_group(&s, group, err);
    reader_end_turn(r);
    return ok;
}

typedef struct {
    point_request request;
    uint64_t *points; /* For each of the segment's series. */
    size_t series_count;
} point_counts;

static bool count_point(point_request *self, point *p, size_t series_number, error *err) {
    (void)p;
    const point_counts *counts = CONTAINER_OF(self, point_counts, request);
    if (series_number >= counts->series_count) return segment_unknown_series(err);
    counts->points[series_number]++;
    return true;
}

bool reader_count_points(segment_reader *r, uint64_t *points, error *err) {
    const scan *s = r->feed.scan;
    point_counts counts = {.request.visit = count_point, .series_count = r->summary.series_count};
    counts.points = points;
    return segment_read_points(r, &counts.request, 0, SIZE_MAX, s->from_ns, s->to_ns, err);
}
