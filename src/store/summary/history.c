#include "store/summary/history.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "model/exceptions/masked_message.h"

/* Summaries count a series' points in 32 bits. The other bound keeps sums of counts far from overflow. */
#define POINTS_MAX ((uint64_t)UINT32_MAX - 2)
#define ROWS_MAX (UINT64_C(1) << 48)
/* OTLP's highest numbers for a span's kind and for its status code. */
#define KIND_MAX KIND_CONSUMER
#define STATUS_CODE_MAX STATUS_ERROR
/* The end of the last day that ends within 63 bits. */
#define TIME_MAX_NS (INT64_MAX / DAY_NS * DAY_NS - 1)

/* Reads a number that must be below `count`. If it is not, the reader is broken and the result is 0. */
static size_t read_index(pb_reader *r, size_t count) {
    uint64_t index = pb_read_varint(r);
    if (index >= count) pb_break(r);
    return r->broken ? 0 : index;
}

static slice read_text(pb_reader *r, size_t max_bytes) {
    slice text = pb_read_bytes(r);
    if (text.len > max_bytes || !utf8_valid(text)) pb_break(r);
    return text;
}

/* Widens the page's times to include these. Returns false unless they are within one hour, and on the page's day. */
static bool extend_times(history *h, int64_t first_ns, int64_t last_ns) {
    h->min_ns = MIN(h->min_ns, first_ns);
    h->max_ns = MAX(h->max_ns, last_ns);
    return first_ns > 0 && last_ns <= TIME_MAX_NS && first_ns / HOUR_NS == last_ns / HOUR_NS &&
           h->min_ns / DAY_NS == h->max_ns / DAY_NS;
}

/* Each of the functions below that read an entry returns false if it is malformed. */

static bool read_series(history *h, pb_reader r) {
    const source *from = &h->sources[read_index(&r, h->source_count)];
    const metric *m = &h->metrics[read_index(&r, h->metric_count)];
    uint64_t points = pb_read_varint(&r);
    slice attributes = pb_read_bytes(&r);
    if (r.broken || points > POINTS_MAX || !utf8_valid(m->name)) return false;
    h->series_points[h->series_count] = points;
    h->series[h->series_count++] = (series){
        .id = series_id(series_metric_id(from, m), attributes), .source = from, .metric = m, .attributes = attributes};
    return true;
}

static bool read_span_group(pb_reader *r, history_cell *cell) {
    size_t traits = read_index(r, (MARKS_ALL + 1) << HISTORY_MARKS_SHIFT);
    record *group_key = &cell->group_key;
    group_key->kind = traits & HISTORY_KIND_MASK;
    group_key->status_code = traits >> HISTORY_STATUS_SHIFT & HISTORY_STATUS_MASK;
    group_key->failed = (traits & HISTORY_FAILED) != 0;
    group_key->marks = traits >> HISTORY_MARKS_SHIFT & MARKS_ALL;
    cell->name = read_text(r, SIZE_MAX);
    cell->entry = read_text(r, SIZE_MAX);
    group_key->text = &cell->name;
    group_key->entry = traits & HISTORY_ENTRY ? &cell->entry : NULL;
    return group_key->kind <= KIND_MAX && group_key->status_code <= STATUS_CODE_MAX;
}

static bool read_cell(history *h, pb_reader r) {
    history_cell *cell = &h->cells[h->cell_count++];
    cell->group_key.source = &h->sources[read_index(&r, h->source_count)];
    int64_t first_ns = (int64_t)read_index(&r, TIME_MAX_NS);
    cell->group_key.time_ns = first_ns;
    switch (h->signal) {
    case SIGNAL_SPANS:
        if (!read_span_group(&r, cell)) return false;
        break;
    case SIGNAL_LOGS: cell->group_key.severity = (uint8_t)read_index(&r, SEVERITY_MAX + 1); break;
    case SIGNAL_METRICS: UNREACHABLE();
    }
    if (!aggregate_decode(&r, h->signal, 1, &cell->stored)) return false;
    uint64_t count = cell->stored.count;
    if (count == 0 || count > ROWS_MAX - h->rows) return false;
    h->rows += count;
    int64_t end_ns = level_block_end(first_ns, HOUR_NS);
    int64_t rows_from_ns = h->header.rows_from_ns;
    cell->last_ns = (rows_from_ns > first_ns ? MIN(end_ns, rows_from_ns) : end_ns) - 1;
    h->gap_end_ns = MAX(h->gap_end_ns, cell->last_ns + 1);
    return extend_times(h, first_ns, cell->last_ns);
}

static bool read_report(history *h, pb_reader r) {
    exception *e = &h->reports[h->report_count++];
    e->source = &h->sources[read_index(&r, h->source_count)];
    e->time_ns = (int64_t)read_index(&r, TIME_MAX_NS);
    e->fingerprint = pb_read_fixed(&r, sizeof e->fingerprint);
    e->occurrence = pb_read_fixed(&r, sizeof e->occurrence);
    e->type = read_text(&r, EXCEPTION_TEXT_MAX);
    masked_message_decode(e, read_text(&r, EXCEPTION_TEXT_MAX));
    h->gap_end_ns = MAX(h->gap_end_ns, MIN(e->time_ns + 1, h->header.rows_from_ns)); /* Its row may be earlier. */
    return exception_decode_particulars(e, pb_read_bytes(&r)) && !r.broken && extend_times(h, e->time_ns, e->time_ns);
}

static bool read_downsample(history *h, pb_reader r) {
    history_downsample *listed = &h->downsamples[h->downsample_count++];
    listed->arrival = pb_read_varint(&r);
    listed->encoded = pb_read_raw(&r, pb_left(&r));
    downsample_decoder d;
    downsample one;
    bool is_whole = history_open_downsample(h, listed, NULL, &d, &one) && !pb_more(&d.cells);
    if (!downsample_decoder_close(&d, &(error){0}) || !is_whole || one.points > POINTS_MAX - h->rows) return false;
    listed->series = one.first.series;
    listed->first_ns = one.first.time_ns;
    listed->last_ns = one.last.time_ns;
    listed->subseries = point_subseries(&one.first);
    listed->points = one.points;
    h->rows += one.points;
    h->gap_end_ns = MAX(h->gap_end_ns, listed->last_ns + 1);
    return extend_times(h, listed->first_ns, listed->last_ns);
}

static bool read_field(history *h, pb_field f) {
    bool of_points = h->signal == SIGNAL_METRICS;
    switch (f.tag) {
    case PB_LEN(HISTORY_FIELD_SOURCE): source_init(&h->sources[h->source_count++], f.bytes); return true;
    case PB_LEN(HISTORY_FIELD_METRIC): metric_init(&h->metrics[h->metric_count++], f.bytes); return true;
    case PB_LEN(HISTORY_FIELD_KEY): h->keys[h->key_count++] = f.bytes; return true;
    case PB_LEN(HISTORY_FIELD_SERIES): return of_points && read_series(h, pb_open(f.bytes));
    case PB_LEN(HISTORY_FIELD_CELL): return !of_points && read_cell(h, pb_open(f.bytes));
    case PB_LEN(HISTORY_FIELD_REPORT): return !of_points && read_report(h, pb_open(f.bytes));
    case PB_LEN(HISTORY_FIELD_DOWNSAMPLE): return of_points && read_downsample(h, pb_open(f.bytes));
    default: return true;
    }
}

static bool allocate_arrays(history *h, const size_t counts[static HISTORY_FIELDS], arena *memory) {
    h->sources = ARENA_ARRAY(memory, source, counts[HISTORY_FIELD_SOURCE]);
    h->metrics = ARENA_ARRAY(memory, metric, counts[HISTORY_FIELD_METRIC]);
    h->series = ARENA_ARRAY(memory, series, counts[HISTORY_FIELD_SERIES]);
    h->series_points = ARENA_ARRAY(memory, uint64_t, counts[HISTORY_FIELD_SERIES]);
    h->keys = ARENA_ARRAY(memory, slice, counts[HISTORY_FIELD_KEY]);
    h->cells = ARENA_ARRAY(memory, history_cell, counts[HISTORY_FIELD_CELL]);
    h->reports = ARENA_ARRAY(memory, exception, counts[HISTORY_FIELD_REPORT]);
    h->downsamples = ARENA_ARRAY(memory, history_downsample, counts[HISTORY_FIELD_DOWNSAMPLE]);
    return h->sources && h->metrics && h->series && h->series_points && h->keys && h->cells && h->reports &&
           h->downsamples;
}

static int by_series_and_time(const void *left, const void *right) {
    const history_downsample *a = left, *b = right;
    if (a->series != b->series) {
        int order = slice_compare(a->series->metric->name, b->series->metric->name);
        return order ? order : COMPARE(a->series, b->series);
    }
    if (a->first_ns != b->first_ns) return COMPARE(a->first_ns, b->first_ns);
    return a->arrival != b->arrival ? COMPARE(a->arrival, b->arrival) : COMPARE(a->encoded.ptr, b->encoded.ptr);
}

#define malformed(err) error_fail(err, ERR_INVALID, "the page of history is malformed")

bool history_decode(slice page, signal_kind signal, arena *memory, history *out, error *err) {
    size_t counts[HISTORY_FIELDS] = {0};
    int64_t numbers[HISTORY_FIELDS] = {0};
    pb_reader r = pb_open(page);
    for (pb_field f; pb_next(&r, &f);) {
        uint32_t field = f.tag >> 3;
        if (field >= HISTORY_FIELDS) continue;
        counts[field]++;
        numbers[field] = (int64_t)MIN(f.number, TIME_MAX_NS);
    }
    if (numbers[HISTORY_FIELD_VERSION] > HISTORY_VERSION)
        return error_fail(err, ERR_UNSUPPORTED, "the page of history is from a newer Pintail");
    if (r.broken || numbers[HISTORY_FIELD_VERSION] == 0) return malformed(err);

    *out = (history){.signal = signal,
                     .header = {.apdex_ns = numbers[HISTORY_FIELD_APDEX],
                                .rows_from_ns = numbers[HISTORY_FIELD_ROWS_FROM],
                                .summaries_from_ns = numbers[HISTORY_FIELD_SUMMARIES_FROM]},
                     .min_ns = INT64_MAX,
                     .gap_end_ns = numbers[HISTORY_FIELD_SUMMARIES_FROM]};
    if (!allocate_arrays(out, counts, memory)) return account_fail(memory->account, err);
    r = pb_open(page);
    for (pb_field f; pb_next(&r, &f);) {
        if (!read_field(out, f)) return malformed(err);
    }
    qsort(out->downsamples, out->downsample_count, sizeof *out->downsamples, by_series_and_time);
    return true;
}

slice history_cell_aggregate(const history *h, const history_cell *cell, aggregate *out) {
    *out = (aggregate){.count = cell->stored.count};
    if (h->signal != SIGNAL_SPANS) return SLICE("");
    return aggregate_decode_latency(cell->stored.latency, cell->group_key.marks & MARK_SAMPLED, out);
}

bool history_open_downsample(const history *h, const history_downsample *listed, account *memory, downsample_decoder *d,
                             downsample *out) {
    size_t number;
    *d = downsample_decoder_open(listed->encoded, memory);
    return downsample_decode(d, h->series, h->series_count, &number, out);
}

size_t history_name_end(const history *h, size_t first) {
    slice name = h->downsamples[first].series->metric->name;
    size_t end = first + 1;
    while (end < h->downsample_count && slice_equal(h->downsamples[end].series->metric->name, name)) end++;
    return end;
}
