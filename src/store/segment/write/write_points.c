/* Writes the rows and the series of a segment of metrics. Points are stored as they were sent, by series and then by
 * time, with the series of one metric name adjacent. */
#include <math.h>
#include <stdlib.h>

#include "store/segment/write/point_levels.h"
#include "store/segment/write/text_table.h"

#define SERIES_CACHE_BITS 16
#define ROW_GROUP_ROWS 131072

typedef struct {
    parquet_table table;
    text_table series_table;
    segment_builder *builder;
    column_set columns;
    table series;  /* A listed_series for each id. */
    table metrics; /* The number of each encoded metric. */
    packed_point *points;
    size_t filling; /* The series that is being written. */
    struct {
        const series *series;
        listed_series *listed;
    } cache[1 << SERIES_CACHE_BITS];
} point_file_writer;

/* A place past the end gives the last point, so that a prefetch need not check. */
static const point *point_at(const segment_builder *b, size_t i) {
    row_ref ref = b->rows[MIN(i, b->count - 1)];
    return &b->batches[ref.batch]->points[ref.row];
}

/* Counts the point for its series, and returns the columns that it needs, apart from those for a double. */
static column_set count_point(listed_series *listed, const point *p) {
    listed->points++;
    column_set used = p->start_ns ? COLUMN(START) : 0;
    if (p->value.type == VALUE_INT) used |= COLUMN(SCALED);
    if (p->value.type == VALUE_DOUBLE) {
        int64_t scaled;
        while (listed->decimals <= DECIMALS_MAX && !decimal_scale(p->value.real, listed->decimals, &scaled))
            listed->decimals++;
        listed->largest = MAX(listed->largest, fabs(p->value.real));
    }
    if (p->value.type == VALUE_INT) listed->largest = MAX(listed->largest, fabs((double)p->value.integer));
    listed->has_doubles |= p->value.type == VALUE_DOUBLE;
    if (!p->extra) return used;
    return used | (p->extra->flags ? COLUMN(FLAGS) : 0) | (p->extra->count ? COLUMN(OBSERVATIONS) : 0) |
           (p->extra->buckets.len ? COLUMN(BUCKETS) : 0) | (p->extra->exemplars.len ? COLUMN(EXEMPLARS) : 0);
}

/* Lists the series, and sets the number of each row's in `series_of`. Returns false without memory. */
static bool find_series(point_file_writer *w, uint32_t *series_of) {
    const segment_builder *b = w->builder;
    for (size_t i = 0; i < b->count; i++) {
        __builtin_prefetch(point_at(b, i + 2 * PREFETCH_ROWS));
        __builtin_prefetch(&w->cache[hash_pointer_slot(point_at(b, i + PREFETCH_ROWS)->series, SERIES_CACHE_BITS)]);
        const point *p = point_at(b, i);
        size_t slot = hash_pointer_slot(p->series, SERIES_CACHE_BITS);
        if (w->cache[slot].series != p->series) {
            w->cache[slot].series = p->series;
            w->cache[slot].listed = families_list_series(&w->builder->summary, &w->series, &w->metrics, p->series);
            if (!w->cache[slot].listed) return false;
        }
        series_of[i] = w->cache[slot].listed->number;
        w->columns |= count_point(w->cache[slot].listed, p);
    }
    return true;
}

/* Sorts the series, and copies the points into w->points in that order. Returns false without memory. */
static bool sort_by_series(point_file_writer *w, const uint32_t *series_of) {
    uint32_t *next_row = ARENA_ARRAY(&w->series.memory, uint32_t, table_count(&w->series));
    if (!next_row) return false;
    families_sort(&w->series);
    uint32_t row = 0;
    for (uint32_t i = 0; i < table_count(&w->series); i++) {
        listed_series *s = table_at(&w->series, i);
        next_row[s->number] = row;
        row += s->points;
        s->end = row;
        /* A value that was exact with fewer decimals is exact with more, unless it then gets too large. */
        if (!(s->largest * decimal_unit(s->decimals) < SCALED_MAX)) s->decimals = DECIMALS_MAX + 1;
        if (s->has_doubles)
            w->columns |= s->decimals <= DECIMALS_MAX ? COLUMN(SCALED) | COLUMN(DECIMALS) : COLUMN(DOUBLE);
    }
    assert(row == w->builder->count);
    for (size_t i = 0; i < w->builder->count; i++) {
        __builtin_prefetch(point_at(w->builder, i + 2 * PREFETCH_ROWS));
        __builtin_prefetch(&w->points[next_row[series_of[MIN(i + 2 * PREFETCH_ROWS, w->builder->count - 1)]]], 1);
        w->points[next_row[series_of[i]]++] = point_pack(point_at(w->builder, i));
    }
    return true;
}

static void fill_value(parquet_column *const *out, size_t i, value v, unsigned decimals) {
    if (v.type == VALUE_DOUBLE && decimals > DECIMALS_MAX) {
        parquet_put(out[COLUMN_DOUBLE], i, pb_double_bits(v.real));
    } else if (v.type == VALUE_DOUBLE) {
        parquet_put(out[COLUMN_SCALED], i, (uint64_t)decimal_round(v.real, decimals));
        parquet_put(out[COLUMN_DECIMALS], i, decimals);
    } else if (v.type == VALUE_INT) {
        parquet_put(out[COLUMN_SCALED], i, (uint64_t)v.integer);
    }
}

/* Returns how many bytes of text it has put. */
static size_t fill_extra(parquet_column *const *out, size_t i, const point_extra *extra) {
    if (extra->count) parquet_put(out[COLUMN_OBSERVATIONS], i, extra->count);
    if (extra->buckets.len) parquet_put_text(out[COLUMN_BUCKETS], i, extra->buckets);
    if (extra->exemplars.len) parquet_put_text(out[COLUMN_EXEMPLARS], i, extra->exemplars);
    return extra->buckets.len + extra->exemplars.len;
}

static size_t fill(parquet_table *self, size_t first, size_t count, parquet_column *columns) {
    point_file_writer *w = CONTAINER_OF(self, point_file_writer, table);
    parquet_column *out[COLUMN_COUNT] = {0};
    for (column_set left = w->columns; left;) out[columns_take(&left)] = columns++;
    assert(out[COLUMN_TIME] && out[COLUMN_SERIES]);
    const listed_series *s = table_at(&w->series, w->filling);
    size_t i = 0;
    for (size_t bytes = 0; i < count && bytes < BUILDER_CHUNK_BYTES_MAX; i++) {
        if (first + i == s->end) s = table_at(&w->series, ++w->filling);
        const point unpacked = point_unpack(&w->points[first + i], s->series);
        const point *p = &unpacked;
        *parquet_extend(out[COLUMN_TIME], 1) = (uint64_t)p->time_ns;
        *parquet_extend(out[COLUMN_SERIES], 1) = w->filling;
        if (out[COLUMN_START]) *parquet_extend(out[COLUMN_START], 1) = (uint64_t)p->start_ns;
        if (out[COLUMN_FLAGS]) *parquet_extend(out[COLUMN_FLAGS], 1) = p->extra->flags;
        fill_value(out, i, p->value, s->decimals);
        bytes += fill_extra(out, i, p->extra);
    }
    return i;
}

static void series_row(text_table *self, size_t number) {
    const table *all = &CONTAINER_OF(self, point_file_writer, series_table)->series;
    const listed_series *listed = table_at(all, number);
    const listed_series *before = number ? table_at(all, number - 1) : NULL;
    const series *s = listed->series;
    text_table_put_number(self, number);
    text_table_put_number(self, listed->source);
    text_table_put(self, s->metric->name);
    text_table_put(self, slice_of(metric_type_name(s->metric->type)));
    text_table_put(self, s->metric->unit);
    text_table_put_json(self, series_attributes(s));
    /* An encoded metric may be long, so it is left empty where it is that of the series before. */
    text_table_put(self, before && before->metric == listed->metric ? SLICE("") : s->metric->encoded);
    text_table_put(self, s->attributes);
}

static bool write_files(point_file_writer *w, error *err) {
    segment_builder *b = w->builder;
    _Static_assert(sizeof(packed_point) + sizeof(uint32_t) <= BUILDER_SPARE_PER_ROW,
                   "the spare memory holds both arrays");
    w->points = b->spare;
    uint32_t *series_of = (uint32_t *)(w->points + b->count);
    if (!find_series(w, series_of) || !sort_by_series(w, series_of)) return error_no_memory(err);

    pb_put_varint(&b->summary.root, SUMMARY_COLUMNS, w->columns);
    w->table = (parquet_table){.row_count = b->count, .fill = fill};
    columns_define(&w->table, w->columns);
    w->series_table = (text_table){
        .table.fields = {{"series", PARQUET_INT32},
                         {"source", PARQUET_INT32},
                         {"name", PARQUET_TEXT},
                         {"type", PARQUET_TEXT},
                         {"unit", PARQUET_TEXT},
                         {"attributes", PARQUET_TEXT},
                         {"encoded_metric", PARQUET_BYTES},
                         {"encoded_attributes", PARQUET_BYTES}},
        .table.row_count = table_count(&w->series),
        .row = series_row,
    };
    return point_levels_write(&b->summary, &w->series, w->points, err) &&
           builder_write_table(b, SEGMENT_FILE_ROWS, &w->table, ROW_GROUP_ROWS, err) &&
           text_table_write(&w->series_table, b, SEGMENT_FILE_SERIES, err);
}

bool builder_write_points(segment_builder *b, error *err) {
    point_file_writer *w = calloc(1, sizeof *w);
    if (!w) return error_no_memory(err);
    w->builder = b;
    w->columns = COLUMN(TIME) | COLUMN(SERIES);
    table_init(&w->series, sizeof(listed_series), NULL);
    table_init(&w->metrics, sizeof(uint32_t), NULL);

    bool ok = write_files(w, err);

    table_free(&w->series);
    table_free(&w->metrics);
    free(w);
    return ok;
}
