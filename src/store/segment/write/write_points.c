/* Points are stored as they were sent, by series and then by time, with the series of one metric name adjacent. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "store/segment/summary.h"
#include "store/segment/write/families.h"

#define SERIES_CACHE_BITS 16
#define GROUP_ROWS 131072

typedef struct {
    parquet_table table;
    text_table series_table;
    draft *draft;
    column_set columns;
    table series;  /* A draft_series for each id. */
    table metrics; /* The number of each encoded metric. */
    packed_point *points;
    size_t filling; /* The series that is being written. */
    struct {
        const series *series;
        draft_series *listed;
    } cache[1 << SERIES_CACHE_BITS];
} point_writer;

static const point *point_at(const draft *d, size_t i) {
    row_ref ref = d->rows[MIN(i, d->count - 1)];
    return &d->batches[ref.batch]->points[ref.row];
}

static column_set count_point(draft_series *listed, const point *p) {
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

/* Notes each row's series in `series_of`. */
static bool survey(point_writer *w, uint32_t *series_of) {
    const draft *d = w->draft;
    for (size_t i = 0; i < d->count; i++) {
        __builtin_prefetch(point_at(d, i + 2 * PREFETCH_ROWS));
        __builtin_prefetch(&w->cache[hash_pointer_slot(point_at(d, i + PREFETCH_ROWS)->series, SERIES_CACHE_BITS)]);
        const point *p = point_at(d, i);
        size_t slot = hash_pointer_slot(p->series, SERIES_CACHE_BITS);
        if (w->cache[slot].series != p->series) {
            w->cache[slot].series = p->series;
            w->cache[slot].listed = families_list_series(w->draft, &w->series, &w->metrics, p->series);
            if (!w->cache[slot].listed) return false;
        }
        series_of[i] = w->cache[slot].listed->number;
        w->columns |= count_point(w->cache[slot].listed, p);
    }
    return true;
}

static bool arrange(point_writer *w, const uint32_t *series_of) {
    uint32_t *next_row = ARENA_ARRAY(&w->series.memory, uint32_t, table_count(&w->series));
    if (!next_row) return false;
    families_sort(&w->series);
    for (uint32_t i = 0, row = 0; i < table_count(&w->series); i++) {
        draft_series *s = table_at(&w->series, i);
        next_row[s->number] = row;
        s->end = row += s->points;
        /* A value that was exact with fewer decimals is exact with more, unless it then gets too large. */
        if (!(s->largest * decimal_unit(s->decimals) < SCALED_MAX)) s->decimals = DECIMALS_MAX + 1;
        if (s->has_doubles)
            w->columns |= s->decimals <= DECIMALS_MAX ? COLUMN(SCALED) | COLUMN(DECIMALS) : COLUMN(DOUBLE);
    }
    for (size_t i = 0; i < w->draft->count; i++) {
        __builtin_prefetch(point_at(w->draft, i + 2 * PREFETCH_ROWS));
        __builtin_prefetch(&w->points[next_row[series_of[MIN(i + 2 * PREFETCH_ROWS, w->draft->count - 1)]]], 1);
        w->points[next_row[series_of[i]]++] = point_pack(point_at(w->draft, i));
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

/* Returns the bytes of its text. */
static size_t fill_extra(parquet_column *const *out, size_t i, const point_extra *extra) {
    if (extra->count) parquet_put(out[COLUMN_OBSERVATIONS], i, extra->count);
    if (extra->buckets.len) parquet_put_text(out[COLUMN_BUCKETS], i, extra->buckets);
    if (extra->exemplars.len) parquet_put_text(out[COLUMN_EXEMPLARS], i, extra->exemplars);
    return extra->buckets.len + extra->exemplars.len;
}

static size_t fill(parquet_table *self, size_t first, size_t count, parquet_column *columns) {
    point_writer *w = CONTAINER_OF(self, point_writer, table);
    parquet_column *out[COLUMN_COUNT] = {0};
    for (column_set left = w->columns; left;) out[columns_take(&left)] = columns++;
    assert(out[COLUMN_TIME] && out[COLUMN_SERIES]);
    const draft_series *s = table_at(&w->series, w->filling);
    size_t i = 0;
    for (size_t bytes = 0; i < count && bytes < DRAFT_CHUNK_BYTES_MAX; i++) {
        if (first + i == s->end) s = table_at(&w->series, ++w->filling);
        const point unpacked = point_unpack(&w->points[first + i], s->series), *p = &unpacked;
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
    const table *all = &CONTAINER_OF(self, point_writer, series_table)->series;
    const draft_series *listed = table_at(all, number), *before = number ? table_at(all, number - 1) : NULL;
    const series *s = listed->series;
    text_table_put_number(self, number);
    text_table_put_number(self, listed->source);
    text_table_put(self, s->metric->name);
    text_table_put(self, slice_of(metric_type_name(s->metric->type)));
    text_table_put(self, s->metric->unit);
    text_table_put_json(self, series_attributes(s));
    text_table_put(self,
                   before && before->metric == listed->metric ? SLICE("") : s->metric->encoded); /* It may be long. */
    text_table_put(self, s->attributes);
}

static bool write_files(point_writer *w, error *err) {
    draft *d = w->draft;
    pb_put_varint(&d->root, SUMMARY_COLUMNS, w->columns);
    w->table = (parquet_table){.row_count = d->count, .fill = fill};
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
    return families_write(d, &w->series, w->points, err) &&
           draft_write_table(d, SEGMENT_FILE_ROWS, &w->table, GROUP_ROWS, err) &&
           text_table_write(&w->series_table, d, SEGMENT_FILE_SERIES, err);
}

bool draft_write_points(draft *d, error *err) {
    point_writer *w = calloc(1, sizeof *w);
    if (!w) return error_no_memory(err);
    w->draft = d;
    w->columns = COLUMN(TIME) | COLUMN(SERIES);
    table_init(&w->series, sizeof(draft_series), NULL);
    table_init(&w->metrics, sizeof(uint32_t), NULL);
    _Static_assert(sizeof(packed_point) + sizeof(uint32_t) <= DRAFT_SPARE_PER_ROW, "room for both");
    w->points = d->spare;
    uint32_t *series_of = (uint32_t *)(w->points + d->count);

    bool ok = survey(w, series_of) && arrange(w, series_of) ? write_files(w, err) : error_no_memory(err);

    table_free(&w->series);
    table_free(&w->metrics);
    free(w);
    return ok;
}
