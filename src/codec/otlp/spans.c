/* Decodes one Span into a row, and applies the conventions that say whether it failed and what it is named. */
#include "codec/otlp/canonical.h"
#include "codec/otlp/intern.h"
#include "codec/otlp/request_attribute.h"
#include "model/endpoints/entry.h"
#include "model/endpoints/stream.h"
#include "model/sampling.h"

static const message_shape event_shape = {"a span event",
                                          {{PB_FIXED64(EVENT_TIME), FIELD_PLAIN},
                                           {PB_LEN(EVENT_NAME), FIELD_TEXT},
                                           {PB_LEN(EVENT_ATTRIBUTES), FIELD_ATTRIBUTES},
                                           {PB_VARINT(EVENT_DROPPED_ATTRIBUTES), FIELD_PLAIN}}};

static const message_shape link_shape = {"a span link",
                                         {{PB_LEN(LINK_TRACE_ID), FIELD_PLAIN},
                                          {PB_LEN(LINK_SPAN_ID), FIELD_PLAIN},
                                          {PB_LEN(LINK_TRACE_STATE), FIELD_TEXT},
                                          {PB_LEN(LINK_ATTRIBUTES), FIELD_ATTRIBUTES},
                                          {PB_VARINT(LINK_DROPPED_ATTRIBUTES), FIELD_PLAIN},
                                          {PB_FIXED32(LINK_FLAGS), FIELD_PLAIN}}};

static const message_shape extra_shape = {"a span",
                                          {{PB_LEN(SPAN_TRACE_STATE), FIELD_TEXT},
                                           {PB_VARINT(SPAN_DROPPED_ATTRIBUTES), FIELD_PLAIN},
                                           {PB_LEN(SPAN_EVENTS), FIELD_MESSAGES, .inner = &event_shape},
                                           {PB_VARINT(SPAN_DROPPED_EVENTS), FIELD_PLAIN},
                                           {PB_LEN(SPAN_LINKS), FIELD_MESSAGES, .inner = &link_shape},
                                           {PB_VARINT(SPAN_DROPPED_LINKS), FIELD_PLAIN}}};

typedef struct {
    slice trace, span, parent, name, status_message, trace_state;
    uint64_t start_ns, end_ns;
    bool has_extra;
} span_fields;

/* A newer SDK may send a status code or a kind that we do not know. OTLP numbers both from 0, without gaps. */
#define KNOWN_STATUS_CODES 3
#define KNOWN_SPAN_KINDS 6

static bool read_status(decoder *d, slice message, record *row, span_fields *fields) {
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag == PB_LEN(STATUS_MESSAGE)) fields->status_message = f.bytes;
        if (f.tag == PB_VARINT(STATUS_FIELD_CODE))
            row->status_code = f.number < KNOWN_STATUS_CODES ? f.number & 3 : STATUS_UNSET;
    }
    if (r.broken) return decoder_malformed(d, "a span's status");
    return true;
}

static bool read_fields(decoder *d, slice message, record *row, span_fields *fields) {
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        switch (f.tag) {
        case PB_LEN(SPAN_FIELD_TRACE_ID): fields->trace = f.bytes; break;
        case PB_LEN(SPAN_FIELD_SPAN_ID): fields->span = f.bytes; break;
        case PB_LEN(SPAN_FIELD_PARENT_ID): fields->parent = f.bytes; break;
        case PB_LEN(SPAN_FIELD_NAME): fields->name = f.bytes; break;
        case PB_VARINT(SPAN_FIELD_KIND):
            row->kind = f.number < KNOWN_SPAN_KINDS ? f.number & 7 : KIND_UNSPECIFIED;
            break;
        case PB_FIXED64(SPAN_FIELD_START): fields->start_ns = f.number; break;
        case PB_FIXED64(SPAN_FIELD_END): fields->end_ns = f.number; break;
        case PB_FIXED32(SPAN_FIELD_FLAGS): row->flags = (uint32_t)f.number; break;
        case PB_LEN(SPAN_FIELD_ATTRIBUTES):
            if (!intern_attribute(d, f.bytes)) return false;
            break;
        case PB_LEN(SPAN_STATUS):
            if (!read_status(d, f.bytes, row, fields)) return false;
            break;
        case PB_LEN(SPAN_TRACE_STATE):
            fields->trace_state = f.bytes;
            fields->has_extra |= f.bytes.len > 0;
            break;
        case PB_LEN(SPAN_EVENTS):
        case PB_LEN(SPAN_LINKS): fields->has_extra = true; break;
        default: fields->has_extra |= f.number || f.bytes.len; /* Some SDKs spell out every zero. */
        }
    }
    if (r.broken) return decoder_malformed(d, "a span");
    return true;
}

/* Returns what is wrong with the ids, or NULL. */
static const char *read_ids(const span_fields *fields, record *row) {
    if (fields->trace.len != sizeof row->trace) return "its trace id is not 16 bytes";
    if (fields->span.len != sizeof row->span) return "its span id is not 8 bytes";
    if (fields->parent.len && fields->parent.len != sizeof row->parent) return "its parent span id is not 8 bytes";
    memcpy(&row->trace, fields->trace.ptr, sizeof row->trace);
    memcpy(&row->span, fields->span.ptr, sizeof row->span);
    if (fields->parent.len) memcpy(&row->parent, fields->parent.ptr, sizeof row->parent);
    if (!trace_id_is_set(&row->trace)) return "its trace id is all zeros";
    return span_id_is_set(&row->span) ? NULL : "its span id is all zeros";
}

static bool keep_extra(decoder *d, slice message, const span_fields *fields, record *row) {
    if (fields->has_extra && !canonical_fields(d, message, &extra_shape)) return false;
    if (fields->status_message.len) {
        size_t begun = pb_begin(&d->encoded, SPAN_STATUS);
        canonical_text(d, STATUS_MESSAGE, fields->status_message);
        pb_end(&d->encoded, begun);
    }
    return intern_encoded(d, &row->extra);
}

static bool apply_conventions(decoder *d, record *row) {
    convention_values known;
    conventions_collect(row, &known);
    row->failed = conventions_span_failed(row, &known);
    if (!entry_is_one(row)) {
        if (span_kind_shown(row) == KIND_INTERNAL) row->naming = entry_naming_inside(&known) & 7;
        return true;
    }
    if (row->kind == KIND_SERVER) {
        const value *decided = known.of[KEY_REQUEST];
        if (decided && decided->type == VALUE_MAP) return request_attribute_apply(d, row, decided);
    }
    entry_name name = entry_name_of(row, &known, &d->encoded);
    if (d->encoded.failed) return decoder_no_scratch(d);
    if (row->kind == KIND_SERVER && stream_is_one(row, &known, name.text)) row->marks |= MARK_STREAM;
    row->naming = name.naming & 7;
    row->entry = row->text;
    bool ok = true;
    if (name.text.ptr != row->text->ptr) ok = intern_text(d, name.text, &row->entry);
    buffer_clear(&d->encoded);
    return ok;
}

bool decode_span(decoder *d, slice message) {
    record *row = &d->rows->records[d->rows->count];
    *row = (record){.source = d->source};
    span_fields fields = {0};
    if (!read_fields(d, message, row, &fields) || !intern_attach_attributes(d, row)) return false;

    const char *problem = read_ids(&fields, row);
    if (problem) return decoder_refuse(d, OTLP_BAD_ID, fields.name, problem);
    if (fields.start_ns == 0) return decoder_refuse(d, OTLP_NO_TIME, fields.name, "it has no start time");
    row->time_ns = (int64_t)fields.start_ns;
    row->duration_ns = (int64_t)(fields.end_ns - fields.start_ns);

    if (fields.trace_state.len && sampling_weight_of_state(fields.trace_state) != WEIGHT_OF_ONE)
        row->marks = MARK_SAMPLED;
    if ((fields.has_extra || fields.status_message.len) && !keep_extra(d, message, &fields, row)) return false;
    return intern_text(d, fields.name, &row->text) && apply_conventions(d, row) &&
           decoder_accept(d, fields.start_ns, fields.name);
}
