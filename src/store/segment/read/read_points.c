/* Rebuilds series from a summary's lists, and points from the chunks that DuckDB reads. */
#include "store/segment/read/reader_internal.h"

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

static bool read_rows(segment_reader *r, column_set columns, size_t first, size_t end, int64_t from_ns, int64_t to_ns,
                      const char *only, parquet_chunk_visitor *visit, void *context, error *err) {
    buffer condition = {.account = r->feed.scan->memory};
    row_condition_put_times(&condition, r->segment, from_ns, to_ns);
    buffer_text(&condition, only);
    row_statement_begin(&r->statement, columns);
    bool ok = buffer_ok(&condition, err) && reader_run(r, first, end, buffer_slice(&condition), visit, context, err);
    buffer_free(&condition);
    return ok;
}

typedef struct {
    uint64_t *points; /* For each of the segment's series. */
    size_t series_count;
} point_counts;

static bool count_chunk(void *context, const ddb_vector *columns, size_t rows, error *err) {
    const point_counts *counts = context;
    for (size_t i = 0; i < rows; i++) {
        uint32_t number = DDB_ITEMS(columns[0], uint32_t)[i];
        if (number >= counts->series_count) return segment_unknown_series(err);
        counts->points[number]++;
    }
    return true;
}

bool reader_count_points(segment_reader *r, uint64_t *points, error *err) {
    const scan *s = r->feed.scan;
    point_counts counts = {.series_count = r->summary.series_count};
    counts.points = points;
    return read_rows(r, COLUMN(SERIES), 0, (size_t)r->segment->facts.rows, s->from_ns, s->to_ns, "", count_chunk,
                     &counts, err);
}

static bool has(const ddb_vector *by_id, column_id column, size_t i) {
    return by_id[column].data && ddb_is_set(by_id[column], i);
}

static value read_value(const ddb_vector *by_id, size_t i) {
    if (has(by_id, COLUMN_DOUBLE, i)) return value_of_double(DDB_ITEMS(by_id[COLUMN_DOUBLE], double)[i]);
    if (!has(by_id, COLUMN_SCALED, i)) return (value){0};
    int64_t scaled = DDB_ITEMS(by_id[COLUMN_SCALED], int64_t)[i];
    if (!has(by_id, COLUMN_DECIMALS, i)) return value_of_int(scaled);
    return value_of_double(decimal_unscale(scaled, DDB_ITEMS(by_id[COLUMN_DECIMALS], uint8_t)[i]));
}

static bool visit_points(void *context, const ddb_vector *vectors, size_t rows, error *err) {
    point_request *q = context;
    ddb_vector by_id[COLUMN_COUNT] = {0};
    for (column_set left = q->columns; left;) by_id[columns_take(&left)] = *vectors++;
    for (size_t i = 0; i < rows; i++) {
        if (!has(by_id, COLUMN_SERIES, i) || !has(by_id, COLUMN_TIME, i)) return segment_unknown_series(err);
        point_extra extra = {0};
        point p = {.time_ns = DDB_ITEMS(by_id[COLUMN_TIME], int64_t)[i],
                   .start_ns = 0,
                   .series = NULL,
                   .value = read_value(by_id, i),
                   .extra = &extra};
        if (has(by_id, COLUMN_START, i)) p.start_ns = DDB_ITEMS(by_id[COLUMN_START], int64_t)[i];
        if (has(by_id, COLUMN_FLAGS, i)) extra.flags = DDB_ITEMS(by_id[COLUMN_FLAGS], uint32_t)[i];
        if (has(by_id, COLUMN_OBSERVATIONS, i)) extra.count = DDB_ITEMS(by_id[COLUMN_OBSERVATIONS], uint64_t)[i];
        if (has(by_id, COLUMN_BUCKETS, i)) extra.buckets = ddb_get_text(by_id[COLUMN_BUCKETS], i);
        if (has(by_id, COLUMN_EXEMPLARS, i)) extra.exemplars = ddb_get_text(by_id[COLUMN_EXEMPLARS], i);
        if (!q->visit(q, &p, DDB_ITEMS(by_id[COLUMN_SERIES], uint32_t)[i], DDB_ITEMS(*vectors, size_t)[i], err))
            return false;
    }
    return true;
}

bool segment_read_points(segment_reader *r, point_request *request, size_t first, size_t end, int64_t from_ns,
                         int64_t to_ns, const char *only, error *err) {
    return read_rows(r, request->columns, first, end, from_ns, to_ns, only, visit_points, request, err);
}
