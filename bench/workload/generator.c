#include "workload/generator.h"

#include <stdarg.h>
#include <stdio.h>

const char *generator_printf(workload *w, const char *format, ...) {
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return arena_dup(&w->memory, text, strlen(text) + 1);
}

void workload_put_id(uint64_t id, buffer *out) { fleet_put_id(id, out); }

void workload_put_text(const workload *w, const workload_row *row, buffer *out) {
    const char *text = row->exception ? generator_exception_message(row->exception) : w->items[row->item].info.name;
    fleet_put_template(text, row->detail, out);
}

void generator_put_span(const workload_row *row, buffer *out) {
    pb_put_bytes(out, SPAN_TRACE_ID, SLICE_OF_OBJECT(row->trace_id));
    pb_put_bytes(out, SPAN_ID, SLICE_OF_OBJECT(row->span_id));
    if (row->parent_id) pb_put_bytes(out, SPAN_PARENT_ID, SLICE_OF_OBJECT(row->parent_id));
    pb_put_fixed64(out, SPAN_START, (uint64_t)row->time_ns);
    pb_put_fixed64(out, SPAN_END, (uint64_t)(row->time_ns + row->duration_ns));
}

void generator_put_log(const workload *w, const workload_row *row, buffer *out) {
    pb_put_fixed64(out, LOG_TIME, (uint64_t)row->time_ns);
    pb_put_varint(out, LOG_SEVERITY, row->severity);
    pb_put_bytes(out, LOG_SEVERITY_TEXT, synth_severity_text(row->severity));
    size_t body = pb_begin(out, LOG_BODY), text = pb_begin(out, VALUE_STRING);
    workload_put_text(w, row, out);
    pb_end(out, text);
    pb_end(out, body);
    buffer_append(out, w->items[row->item].fields);
    synth_put_int(out, LOG_ATTRIBUTE, w->generator->code_key, row->code);
    synth_string user = synth_begin_string(out, LOG_ATTRIBUTE, w->generator->tag_key);
    workload_put_tag(w, row, out);
    synth_end_string(out, user);
    if (workload_is_traced(row)) pb_put_bytes(out, LOG_TRACE_ID, SLICE_OF_OBJECT(row->trace_id));
    if (row->span_id) pb_put_bytes(out, LOG_SPAN_ID, SLICE_OF_OBJECT(row->span_id));
}
