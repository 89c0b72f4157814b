#include "codec/otlp/encode.h"

#include "codec/otlp/point_layout.h"
#include "codec/otlp/request_attribute.h"

static void put_unless_empty(buffer *out, uint32_t number, slice bytes) {
    if (bytes.len) pb_put_bytes(out, number, bytes);
}

otlp_open_messages otlp_begin_source(buffer *out, const source *from) {
    otlp_open_messages begun = {.outer = pb_begin(out, REQUEST_RESOURCES)};
    pb_put_bytes(out, GROUP_HEAD, from->resource);
    put_unless_empty(out, GROUP_SCHEMA_URL, value_field(from->encoded, PB_LEN(SOURCE_RESOURCE_SCHEMA_URL)).bytes);
    begun.inner = pb_begin(out, GROUP_ITEMS);
    pb_put_bytes(out, GROUP_HEAD, from->scope);
    put_unless_empty(out, GROUP_SCHEMA_URL, value_field(from->encoded, PB_LEN(SOURCE_SCOPE_SCHEMA_URL)).bytes);
    return begun;
}

void otlp_put_fields_except(buffer *out, slice message, uint32_t tag) {
    pb_reader r = pb_open(message);
    const uint8_t *start = r.at;
    for (pb_field f; pb_next(&r, &f); start = r.at) {
        if (f.tag != tag) buffer_write(out, start, (size_t)(r.at - start));
    }
}

otlp_open_messages otlp_begin_metric(buffer *out, const metric *m) {
    otlp_open_messages begun = {.outer = pb_begin(out, GROUP_ITEMS)};
    otlp_put_fields_except(out, m->encoded, PB_LEN(m->type));
    begun.inner = pb_begin(out, m->type);
    buffer_append(out, value_field(m->encoded, PB_LEN(m->type)).bytes);
    return begun;
}

void otlp_end(buffer *out, otlp_open_messages begun) {
    pb_end(out, begun.inner);
    pb_end(out, begun.outer);
}

static void put_attributes(buffer *out, uint32_t number, const record *r) {
    for (size_t i = 0; i < r->attribute_count; i++)
        value_put_pair(out, number, r->attributes[i]->key->name, r->attributes[i]->value);
}

void otlp_put_span(buffer *out, const record *span) {
    slice extra = text_at(span->extra);
    size_t begun = pb_begin(out, GROUP_ITEMS);
    pb_put_bytes(out, SPAN_FIELD_TRACE_ID, SLICE_OF_OBJECT(span->trace));
    pb_put_bytes(out, SPAN_FIELD_SPAN_ID, SLICE_OF_OBJECT(span->span));
    if (span_id_is_set(&span->parent)) pb_put_bytes(out, SPAN_FIELD_PARENT_ID, SLICE_OF_OBJECT(span->parent));
    pb_put_bytes(out, SPAN_FIELD_NAME, text_at(span->text));
    if (span->kind) pb_put_varint(out, SPAN_FIELD_KIND, span->kind);
    pb_put_fixed64(out, SPAN_FIELD_START, (uint64_t)span->time_ns);
    pb_put_fixed64(out, SPAN_FIELD_END, (uint64_t)span->time_ns + (uint64_t)span->duration_ns);
    put_attributes(out, SPAN_FIELD_ATTRIBUTES, span);
    if (span->marks & MARK_IN_CONTEXT) request_attribute_put(out, span);
    if (span->flags) pb_put_fixed32(out, SPAN_FIELD_FLAGS, span->flags);
    otlp_put_fields_except(out, extra, PB_LEN(SPAN_STATUS));

    size_t status = pb_begin(out, SPAN_STATUS);
    buffer_append(out, value_field(extra, PB_LEN(SPAN_STATUS)).bytes);
    if (span->status_code) pb_put_varint(out, STATUS_FIELD_CODE, span->status_code);
    pb_end(out, status);
    pb_end(out, begun);
}

void otlp_put_log(buffer *out, const record *log) {
    slice extra = text_at(log->extra);
    size_t begun = pb_begin(out, GROUP_ITEMS);
    if (log->time_ns) pb_put_fixed64(out, LOG_FIELD_TIME, (uint64_t)log->time_ns);
    if (log->observed_ns) pb_put_fixed64(out, LOG_FIELD_OBSERVED, (uint64_t)log->observed_ns);
    if (log->severity && !log->severity_from_text) pb_put_varint(out, LOG_FIELD_SEVERITY, log->severity);
    put_unless_empty(out, LOG_FIELD_SEVERITY_TEXT, text_at(log->severity_text));
    put_unless_empty(out, LOG_FIELD_EVENT_NAME, text_at(log->event_name));
    if (log->text && !value_field(extra, PB_LEN(LOG_BODY)).tag) value_put(out, LOG_BODY, value_of_string(*log->text));
    put_attributes(out, LOG_FIELD_ATTRIBUTES, log);
    if (log->flags) pb_put_fixed32(out, LOG_FIELD_FLAGS, log->flags);
    if (trace_id_is_set(&log->trace)) pb_put_bytes(out, LOG_FIELD_TRACE_ID, SLICE_OF_OBJECT(log->trace));
    if (span_id_is_set(&log->span)) pb_put_bytes(out, LOG_FIELD_SPAN_ID, SLICE_OF_OBJECT(log->span));
    buffer_append(out, extra);
    pb_end(out, begun);
}

/* Copies the messages in field 1 of `list` as field `number`. */
static void put_renumbered(buffer *out, uint32_t number, slice list) {
    value_walk walk = value_walk_field(list, 1);
    for (slice message; value_next_message(&walk, &message);) pb_put_bytes(out, number, message);
}

void otlp_put_point(buffer *out, const point *p) {
    const metric *m = p->series->metric;
    const point_layout layout = point_layout_of(m->type);
    const point_extra extra = p->extra ? *p->extra : (point_extra){0};
    size_t begun = pb_begin(out, METRIC_DATA_POINTS);
    put_renumbered(out, layout.attributes, p->series->attributes);
    if (p->start_ns) pb_put_fixed64(out, POINT_FIELD_START, (uint64_t)p->start_ns);
    pb_put_fixed64(out, POINT_FIELD_TIME, (uint64_t)p->time_ns);
    if (!metric_is_number(m)) pb_put_fixed64(out, POINT_FIELD_COUNT, extra.count);
    if (p->value.type == VALUE_INT) pb_put_fixed64(out, POINT_FIELD_INT, (uint64_t)p->value.integer);
    if (p->value.type == VALUE_DOUBLE)
        pb_put_double(out, metric_is_number(m) ? POINT_FIELD_DOUBLE : POINT_FIELD_SUM, p->value.real);
    buffer_append(out, extra.buckets);
    put_renumbered(out, layout.exemplars, extra.exemplars);
    if (extra.flags) pb_put_varint(out, layout.flags, extra.flags);
    pb_end(out, begun);
}

static const source *source_at(const batch *b, size_t row) {
    return b->signal == SIGNAL_METRICS ? b->points[row].series->source : b->records[row].source;
}

static void put_chosen_points(buffer *out, const point *points, const bool *chosen, size_t count) {
    for (size_t i = 0; i < count;) {
        const metric *m = points[i].series->metric;
        otlp_open_messages begun = otlp_begin_metric(out, m);
        for (; i < count && points[i].series->metric == m; i++) {
            if (chosen[i]) otlp_put_point(out, &points[i]);
        }
        otlp_end(out, begun);
    }
}

static void put_chosen_records(buffer *out, const batch *rows, const bool *chosen, size_t first, size_t end,
                               void (*put)(buffer *, const record *)) {
    for (size_t i = first; i < end; i++) {
        if (!chosen || chosen[i]) put(out, &rows->records[i]);
    }
}

void otlp_put_chosen(buffer *out, const batch *rows, const bool *chosen) {
    assert(chosen || rows->signal != SIGNAL_METRICS);
    for (size_t first = 0, end; first < rows->count; first = end) {
        const source *from = source_at(rows, first);
        for (end = first; end < rows->count && source_at(rows, end) == from;) end++;
        otlp_open_messages begun = otlp_begin_source(out, from);
        switch (rows->signal) {
        case SIGNAL_SPANS: put_chosen_records(out, rows, chosen, first, end, otlp_put_span); break;
        case SIGNAL_LOGS: put_chosen_records(out, rows, chosen, first, end, otlp_put_log); break;
        case SIGNAL_METRICS: put_chosen_points(out, rows->points + first, chosen + first, end - first); break;
        }
        otlp_end(out, begun);
    }
}
