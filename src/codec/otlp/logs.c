/* Decodes one LogRecord into a row. */
#include "codec/lines/body.h"
#include "codec/otlp/canonical.h"
#include "codec/otlp/intern.h"
#include "model/severity.h"

typedef struct {
    slice trace, span, severity_text, body, event_name;
    uint64_t time_ns, dropped;
} log_fields;

static bool read_fields(decoder *d, slice message, record *row, log_fields *fields) {
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        switch (f.tag) {
        case PB_FIXED64(LOG_FIELD_TIME): fields->time_ns = f.number; break;
        case PB_FIXED64(LOG_FIELD_OBSERVED): row->observed_ns = (int64_t)f.number; break;
        case PB_VARINT(LOG_FIELD_SEVERITY): row->severity = f.number <= SEVERITY_MAX ? (uint8_t)f.number : 0; break;
        case PB_LEN(LOG_FIELD_SEVERITY_TEXT): fields->severity_text = f.bytes; break;
        case PB_VARINT(LOG_DROPPED_ATTRIBUTES): fields->dropped = f.number; break;
        case PB_FIXED32(LOG_FIELD_FLAGS): row->flags = (uint32_t)f.number; break;
        case PB_LEN(LOG_FIELD_TRACE_ID): fields->trace = f.bytes; break;
        case PB_LEN(LOG_FIELD_SPAN_ID): fields->span = f.bytes; break;
        case PB_LEN(LOG_FIELD_EVENT_NAME): fields->event_name = f.bytes; break;
        case PB_LEN(LOG_BODY):
            if (!decoder_merge(d, &fields->body, f.bytes)) return false;
            break;
        case PB_LEN(LOG_FIELD_ATTRIBUTES):
            if (!intern_attribute(d, f.bytes)) return false;
            break;
        default: break;
        }
    }
    if (r.broken) return decoder_malformed(d, "a log record");
    return true;
}

/* A body that is no string is kept twice: as text, to search and show, and with its types in `extra`. */
static bool keep_structured_body(decoder *d, value *body, record *row) {
    if (body->type == VALUE_ARRAY || body->type == VALUE_MAP) {
        if (!canonical_contents(d, *body)) return false;
        slice contents = buffer_slice(&d->encoded);
        if (d->encoded.failed || !arena_keep(&d->scratch, &contents)) return decoder_no_scratch(d);
        *body = value_of_data(body->type, contents);
        buffer_clear(&d->encoded);
    }
    value_write_text(&d->encoded, *body);
    if (d->encoded.failed) return decoder_no_scratch(d);
    if (!intern_text(d, buffer_slice(&d->encoded), &row->text)) return false;
    buffer_clear(&d->encoded);
    value_put(&d->encoded, LOG_BODY, *body);
    return true;
}

static bool keep_body(decoder *d, const log_fields *fields, value *body, record *row) {
    if (!canonical_read_value(d, fields->body, body)) return false;
    if (body->type == VALUE_STRING) {
        if (!intern_valid_text(d, value_data(*body), &row->text)) return false;
    } else if (body->type != VALUE_EMPTY && !keep_structured_body(d, body, row)) {
        return false;
    }
    if (fields->dropped) pb_put_varint(&d->encoded, LOG_DROPPED_ATTRIBUTES, fields->dropped);
    return intern_encoded(d, &row->extra);
}

bool decode_log(decoder *d, slice message) {
    record *row = &d->rows->records[d->rows->count];
    *row = (record){.source = d->source};
    log_fields fields = {0};
    value body;
    if (!read_fields(d, message, row, &fields) || !keep_body(d, &fields, &body, row)) return false;
    if (fields.severity_text.len && !intern_text(d, fields.severity_text, &row->severity_text)) return false;
    if (fields.event_name.len && !intern_text(d, fields.event_name, &row->event_name)) return false;

    if (row->severity == 0) {
        row->severity = severity_of_name(fields.severity_text);
        row->severity_from_text = row->severity != 0;
    }
    /* An id of another length means "not linked". */
    if (fields.trace.len == sizeof row->trace) memcpy(&row->trace, fields.trace.ptr, sizeof row->trace);
    if (fields.span.len == sizeof row->span) memcpy(&row->span, fields.span.ptr, sizeof row->span);

    /* Most logs come from an SDK, with a level and a sentence. */
    bool is_plain = row->severity && row->severity < SEVERITY_ERROR && body.type == VALUE_STRING &&
                    !body_may_be_structured(value_data(body), row->severity);
    if (!is_plain && !decode_log_body(d, body, row)) return false;
    if (!intern_attach_attributes(d, row)) return false;

    uint64_t time_ns = fields.time_ns ? fields.time_ns : (uint64_t)row->observed_ns;
    if (time_ns == 0) time_ns = (uint64_t)MAX(d->payload->received_ns, 1);
    row->time_ns = (int64_t)time_ns;
    return decoder_accept(d, time_ns, text_at(row->text));
}
