/* What each column of the views holds. */
#include <math.h>

#include "base/clock.h"
#include "model/histogram.h"
#include "model/record_json.h"
#include "model/views/views.h"

#define NULL_CELL ((value){VALUE_EMPTY})

void cell_scratch_init(cell_scratch *scratch, account *memory) {
    *scratch = (cell_scratch){.text.account = memory, .work.account = memory, .observed.buckets.account = memory};
}

void cell_scratch_free(cell_scratch *scratch) {
    buffer_free(&scratch->text);
    buffer_free(&scratch->work);
    observations_free(&scratch->observed);
}

bool cell_scratch_ok(const cell_scratch *scratch, error *err) {
    return buffer_ok(&scratch->text, err) && buffer_ok(&scratch->work, err) &&
           buffer_ok(&scratch->observed.buckets, err);
}

static value word(const char *text) { return value_of_string(slice_of(text)); }
static value text_or_null(slice text) { return text.len ? value_of_string(text) : NULL_CELL; }
static value time_or_null(int64_t time_ns) { return time_ns ? value_of_int(time_ns) : NULL_CELL; }
/* SQLite has no NaN, and one would spoil every sum that it is in. */
static value real_or_null(double real) { return isnan(real) ? NULL_CELL : value_of_double(real); }

static value hex_cell(slice bytes, cell_scratch *scratch) {
    buffer_clear(&scratch->text);
    text_put_hex(&scratch->text, bytes);
    return value_of_string(buffer_slice(&scratch->text));
}

static json_writer begin_json(cell_scratch *scratch) {
    buffer_clear(&scratch->text);
    return (json_writer){.out = &scratch->text};
}

static value json_cell(const json_writer *w) { return value_of_string(buffer_slice(w->out)); }

static value pairs_cell(value_walk pairs, cell_scratch *scratch) {
    json_writer w = begin_json(scratch);
    value_write_pairs_json(&w, pairs);
    return json_cell(&w);
}

value cell_of_source(cell_kind kind, const source *from, cell_scratch *scratch) {
    if (kind == CELL_SERVICE) return value_of_string(from->service);
    if (kind == CELL_RESOURCE) return pairs_cell(source_attributes(from), scratch);
    json_writer w = begin_json(scratch);
    record_json_scope(&w, from);
    return json_cell(&w);
}

/* ---- Spans and logs ---- */

static int by_key(const void *a, const void *b) {
    return slice_compare((*(const attribute *const *)a)->key->name, (*(const attribute *const *)b)->key->name);
}

/* Writes a row's attributes as JSON, sorted by key. Storage need not keep the sender's order, and equal attributes must
 * give equal text. */
static value attributes_cell(const record *row, cell_scratch *scratch) {
    buffer_clear(&scratch->work);
    buffer_write(&scratch->work, row->attributes, row->attribute_count * sizeof *row->attributes);
    buffer_sort(&scratch->work, sizeof *row->attributes, by_key);
    json_writer w = begin_json(scratch);
    jw_object(&w);
    for (size_t i = 0; i < BUFFER_COUNT(&scratch->work, const attribute *); i++) {
        const attribute *next = BUFFER_ITEMS(&scratch->work, const attribute *)[i];
        value_write_json(jw_key_slice(&w, next->key->name), next->value);
    }
    jw_object_end(&w);
    return json_cell(&w);
}

static value nested_cell(void (*write)(json_writer *w, const record *span), const record *span, cell_scratch *scratch) {
    json_writer w = begin_json(scratch);
    write(&w, span);
    return json_cell(&w);
}

static slice extra_field(const record *row, uint32_t number) {
    return value_field(text_at(row->extra), PB_LEN(number)).bytes;
}

static value span_id_cell(const span_id *id, cell_scratch *scratch) {
    return span_id_is_set(id) ? hex_cell(SLICE_OF_OBJECT(*id), scratch) : NULL_CELL;
}

value cell_of_record(cell_kind kind, const record *row, cell_scratch *scratch) {
    switch (kind) {
    case CELL_TIME: return value_of_int(row->time_ns / MICROSECOND_NS);
    case CELL_TIME_NS: return value_of_int(row->time_ns);
    case CELL_FLAGS: return value_of_int(row->flags);
    case CELL_TRACE_ID:
        return trace_id_is_set(&row->trace) ? hex_cell(SLICE_OF_OBJECT(row->trace), scratch) : NULL_CELL;
    case CELL_SPAN_ID: return span_id_cell(&row->span, scratch);
    case CELL_RECORD_ATTRIBUTES: return attributes_cell(row, scratch);

    case CELL_PARENT_ID: return span_id_cell(&row->parent, scratch);
    case CELL_SPAN_NAME: return value_of_string(text_at(row->text));
    case CELL_KIND: return word(span_kind_name(span_kind_shown(row)));
    case CELL_STATUS: return word(span_status_name(span_status_shown(row)));
    case CELL_STATUS_MESSAGE:
        return text_or_null(value_field(extra_field(row, SPAN_STATUS), PB_LEN(STATUS_MESSAGE)).bytes);
    case CELL_DURATION_MS: return value_of_double((double)span_duration_ns(row) / (double)MILLISECOND_NS);
    case CELL_DURATION_NS: return value_of_int(span_duration_ns(row));
    case CELL_ENDPOINT: return span_role_of(row) == ROLE_ENDPOINT ? value_of_string(*row->entry) : NULL_CELL;
    case CELL_TASK: return span_role_of(row) == ROLE_TASK ? value_of_string(*row->entry) : NULL_CELL;
    case CELL_EVENTS: return nested_cell(record_json_events, row, scratch);
    case CELL_LINKS: return nested_cell(record_json_links, row, scratch);
    case CELL_TRACE_STATE: return text_or_null(extra_field(row, SPAN_TRACE_STATE));

    case CELL_SEVERITY: return word(severity_level_name(severity_level(row->severity)));
    case CELL_SEVERITY_NUMBER: return value_of_int(row->severity);
    case CELL_SEVERITY_TEXT: return text_or_null(text_at(row->severity_text));
    case CELL_BODY: return row->text ? value_of_string(*row->text) : NULL_CELL;
    case CELL_EVENT_NAME: return text_or_null(text_at(row->event_name));
    case CELL_OBSERVED_NS: return time_or_null(row->observed_ns);
    default: return cell_of_source(kind, row->source, scratch);
    }
}

/* ---- Points ---- */

static bool has_buckets(metric_type type) { return type == METRIC_HISTOGRAM || type == METRIC_EXPONENTIAL; }

/* Returns a histogram's minimum or maximum, which explicit and exponential histograms keep in different fields. */
static value extreme_cell(const point *row, uint32_t explicit_field, uint32_t exponential_field) {
    metric_type type = row->series->metric->type;
    if (!has_buckets(type)) return NULL_CELL;
    uint32_t number = type == METRIC_HISTOGRAM ? explicit_field : exponential_field;
    pb_field sent = value_field(row->extra->buckets, PB_FIXED64(number));
    return sent.tag ? real_or_null(pb_double(sent.number)) : NULL_CELL;
}

static value buckets_cell(const point *row, cell_scratch *scratch) {
    buffer *listed = &scratch->observed.buckets;
    buffer_clear(listed);
    histogram_observe(&scratch->observed, NULL, row, &scratch->work); /* It fails only if a buffer has. */
    json_writer w = begin_json(scratch);
    jw_array(&w);
    for (size_t i = 0; i < BUFFER_COUNT(listed, interval); i++) {
        const interval *bucket = &BUFFER_ITEMS(listed, interval)[i];
        jw_object(&w);
        jw_double(jw_key(&w, "lower"), bucket->lower);
        jw_double(jw_key(&w, "upper"), bucket->upper);
        jw_count(jw_key(&w, "count"), bucket->count);
        jw_object_end(&w);
    }
    jw_array_end(&w);
    return json_cell(&w);
}

static value quantiles_cell(const point *row, cell_scratch *scratch) {
    json_writer w = begin_json(scratch);
    jw_array(&w);
    value_walk sent = value_walk_field(row->extra->buckets, SUMMARY_QUANTILES);
    for (slice pair; value_next_message(&sent, &pair);) {
        jw_object(&w);
        jw_double(jw_key(&w, "quantile"), pb_double(value_field(pair, PB_FIXED64(QUANTILE_RANK)).number));
        jw_double(jw_key(&w, "value"), pb_double(value_field(pair, PB_FIXED64(QUANTILE_VALUE)).number));
        jw_object_end(&w);
    }
    jw_array_end(&w);
    return json_cell(&w);
}

static value exemplar_value(slice exemplar) {
    pb_field whole = value_field(exemplar, PB_FIXED64(EXEMPLAR_INT));
    pb_field real = value_field(exemplar, PB_FIXED64(EXEMPLAR_DOUBLE));
    if (whole.tag) return value_of_int((int64_t)whole.number);
    return real.tag ? value_of_double(pb_double(real.number)) : NULL_CELL;
}

static value exemplars_cell(const point *row, cell_scratch *scratch) {
    json_writer w = begin_json(scratch);
    jw_array(&w);
    value_walk sent = value_walk_field(row->extra ? row->extra->exemplars : SLICE(""), 1);
    for (slice one; value_next_message(&sent, &one);) {
        jw_object(&w);
        record_json_time(jw_key(&w, "time_unix_nano"), value_field(one, PB_FIXED64(EXEMPLAR_TIME)).number);
        value_write_json(jw_key(&w, "value"), exemplar_value(one));
        record_json_id(jw_key(&w, "trace_id"), value_field(one, PB_LEN(EXEMPLAR_TRACE_ID)).bytes, sizeof(trace_id));
        record_json_id(jw_key(&w, "span_id"), value_field(one, PB_LEN(EXEMPLAR_SPAN_ID)).bytes, sizeof(span_id));
        value_write_pairs_json(jw_key(&w, "attributes"), value_walk_field(one, EXEMPLAR_ATTRIBUTES));
        jw_object_end(&w);
    }
    jw_array_end(&w);
    return json_cell(&w);
}

/* Returns one of the cells that hold a point's measurement. For a gap they are all NULL. */
static value measured_cell(cell_kind kind, const point *row, cell_scratch *scratch) {
    const metric *m = row->series->metric;
    bool is_number = metric_is_number(m);
    if (point_is_gap(row)) return NULL_CELL;
    switch (kind) {
    case CELL_VALUE: return is_number ? real_or_null(point_number(row)) : NULL_CELL;
    case CELL_VALUE_INT: return is_number && row->value.type == VALUE_INT ? row->value : NULL_CELL;
    case CELL_OBSERVATIONS: return is_number ? NULL_CELL : value_of_int((int64_t)MIN(row->extra->count, INT64_MAX));
    case CELL_SUM: return is_number ? NULL_CELL : real_or_null(point_number(row));
    case CELL_MIN: return extreme_cell(row, HISTOGRAM_MIN, EXPONENTIAL_MIN);
    case CELL_MAX: return extreme_cell(row, HISTOGRAM_MAX, EXPONENTIAL_MAX);
    case CELL_BUCKETS: return has_buckets(m->type) ? buckets_cell(row, scratch) : NULL_CELL;
    default: return m->type == METRIC_SUMMARY ? quantiles_cell(row, scratch) : NULL_CELL;
    }
}

value cell_of_point(cell_kind kind, const point *row, cell_scratch *scratch) {
    const metric *m = row->series->metric;
    if (cell_is_of_source(kind)) return cell_of_source(kind, row->series->source, scratch);
    switch (kind) {
    case CELL_METRIC_NAME: return value_of_string(m->name);
    case CELL_METRIC_TYPE: return word(metric_type_name(m->type));
    case CELL_UNIT: return text_or_null(m->unit);
    case CELL_TEMPORALITY:
        if (m->temporality == TEMPORALITY_NONE) return NULL_CELL;
        return word(m->temporality == TEMPORALITY_DELTA ? "delta" : "cumulative");
    case CELL_MONOTONIC: return value_of_bool(m->monotonic);
    case CELL_SERIES_ID: return hex_cell(SLICE_OF_OBJECT(row->series->id), scratch);
    case CELL_SERIES_ATTRIBUTES: return pairs_cell(series_attributes(row->series), scratch);

    case CELL_TIME: return value_of_int(row->time_ns / MICROSECOND_NS);
    case CELL_TIME_NS: return value_of_int(row->time_ns);
    case CELL_START_NS: return time_or_null(row->start_ns);
    case CELL_FLAGS: return value_of_int(row->extra ? row->extra->flags : 0);
    case CELL_EXEMPLARS: return exemplars_cell(row, scratch);
    default: return measured_cell(kind, row, scratch);
    }
}
