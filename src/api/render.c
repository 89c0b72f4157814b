#include "api/render.h"

#include <math.h>

#include "api/params.h"
#include "base/units.h"
#include "model/record_json.h"

static slice text_field(slice message, uint32_t number) { return value_field(message, PB_LEN(number)).bytes; }

static void put_count(json_writer *w, const char *key, slice message, uint32_t number) {
    jw_count(jw_key(w, key), value_field(message, PB_VARINT(number)).number);
}

static void put_id(json_writer *w, const char *key, slice id) { record_json_id(jw_key(w, key), id, id.len); }
static void put_time(json_writer *w, const char *key, uint64_t time_ns) { record_json_time(jw_key(w, key), time_ns); }

void render_time(json_writer *w, int64_t time_ns) {
    char text[UNITS_TEXT_MAX];
    jw_text(w, units_format_time(text, time_ns));
}

void render_optional(json_writer *w, double number) {
    if (isnan(number)) {
        jw_null(w);
    } else {
        jw_double(w, number);
    }
}

void render_attributes(json_writer *w, const record *row) {
    jw_object(w);
    for (size_t i = 0; i < row->attribute_count; i++)
        value_write_json(jw_key_slice(w, row->attributes[i]->key->name), row->attributes[i]->value);
    jw_object_end(w);
}

static void put_attributes_and_source(json_writer *w, const record *r) {
    render_attributes(jw_key(w, "attributes"), r);
    value_write_pairs_json(jw_key(w, "resource"), source_attributes(r->source));
    record_json_scope(jw_key(w, "scope"), r->source);
    jw_count(jw_key(w, "flags"), r->flags);
}

void render_span(json_writer *w, const record *span) {
    slice extra = text_at(span->extra);
    jw_object(w);
    put_id(w, "trace_id", SLICE_OF_OBJECT(span->trace));
    put_id(w, "span_id", SLICE_OF_OBJECT(span->span));
    put_id(w, "parent_span_id", SLICE_OF_OBJECT(span->parent));
    jw_string(jw_key(w, "service"), span->source->service);
    jw_string(jw_key(w, "name"), text_at(span->text));
    jw_text(jw_key(w, "kind"), span_kind_name(span_kind_shown(span)));
    jw_text(jw_key(w, "status"), span_status_name(span_status_shown(span)));
    jw_int(jw_key(w, "status_code"), span->status_code);
    jw_string(jw_key(w, "status_message"), text_field(text_field(extra, SPAN_STATUS), STATUS_MESSAGE));
    put_time(w, "start_unix_nano", (uint64_t)span->time_ns);
    put_time(w, "end_unix_nano", (uint64_t)span->time_ns + (uint64_t)span->duration_ns);
    jw_double(jw_key(w, "duration_ms"), (double)span_duration_ns(span) / (double)MILLISECOND_NS);
    put_attributes_and_source(w, span);
    jw_string(jw_key(w, "trace_state"), text_field(extra, SPAN_TRACE_STATE));
    record_json_events(jw_key(w, "events"), span);
    record_json_links(jw_key(w, "links"), span);
    put_count(w, "dropped_attributes_count", extra, SPAN_DROPPED_ATTRIBUTES);
    put_count(w, "dropped_events_count", extra, SPAN_DROPPED_EVENTS);
    put_count(w, "dropped_links_count", extra, SPAN_DROPPED_LINKS);
    jw_object_end(w);
}

void render_log(json_writer *w, const record *log, const row_position *position) {
    slice extra = text_at(log->extra);
    value body = value_decode(text_field(extra, LOG_BODY));
    if (body.type == VALUE_EMPTY && log->text) body = value_of_string(*log->text);
    jw_object(w);
    put_time(w, "time_unix_nano", (uint64_t)log->time_ns);
    put_time(w, "observed_time_unix_nano", (uint64_t)log->observed_ns);
    jw_string(jw_key(w, "service"), log->source->service);
    jw_int(jw_key(w, "severity_number"), log->severity);
    jw_string(jw_key(w, "severity_text"), text_at(log->severity_text));
    value_write_json(jw_key(w, "body"), body);
    jw_string(jw_key(w, "event_name"), text_at(log->event_name));
    put_id(w, "trace_id", SLICE_OF_OBJECT(log->trace));
    put_id(w, "span_id", SLICE_OF_OBJECT(log->span));
    put_attributes_and_source(w, log);
    put_count(w, "dropped_attributes_count", extra, LOG_DROPPED_ATTRIBUTES);
    if (position) position_write(jw_key(w, "position"), *position);
    jw_object_end(w);
}

bool render_records(json_writer *w, const query *q, signal_kind signal, const record_list *list, bool with_positions,
                    error *err) {
    jw_array(jw_key(w, signal_name(signal)));
    for (const listed_record *item = list->items; item < list->items + list->count; item++) {
        if (!cancel_check(q->cancel, err)) return false;
        if (signal == SIGNAL_SPANS) {
            render_span(w, &item->row);
        } else {
            render_log(w, &item->row, with_positions ? &item->position : NULL);
        }
    }
    jw_array_end(w);
    return true;
}

void render_step(json_writer *w, const query *q) { jw_int(jw_key(w, "step"), q->step_ns / SECOND_NS); }

void render_labels(json_writer *w, const chart_label *labels, size_t count) {
    for (size_t i = 0; i < count; i++) jw_string(jw_key_slice(w, labels[i].key), labels[i].value);
}

void render_points(json_writer *w, const chart_series *line) {
    jw_array(w);
    for (size_t i = 0; i < line->point_count; i++) {
        jw_array(w);
        jw_int(w, line->points[i].time_s);
        jw_double(w, line->points[i].value);
        jw_array_end(w);
    }
    jw_array_end(w);
}

void render_series(json_writer *w, const chart_series *line, const chart_label *more) {
    if (line->point_count == 0) return;
    jw_object(w);
    jw_object(jw_key(w, "labels"));
    render_labels(w, line->labels, line->label_count);
    render_labels(w, more, more != NULL);
    jw_object_end(w);
    if (line->is_rest) jw_bool(jw_key(w, "rest"), true);
    if (line->is_approximate) jw_bool(jw_key(w, "approximate"), true);
    render_points(jw_key(w, "points"), line);
    jw_object_end(w);
}

void render_chart(json_writer *w, const query *q, const chart *c) {
    render_step(w, q);
    jw_array(jw_key(w, "series"));
    for (size_t i = 0; i < c->count; i++) render_series(w, &c->series[i], NULL);
    jw_array_end(w);
}
