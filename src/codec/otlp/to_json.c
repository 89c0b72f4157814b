#include "codec/otlp/to_json.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/pb.h"
#include "base/text.h"
#include "codec/otlp/schema.h"

static void write_message(json_writer *w, const schema_message *type, slice message);

/* Integers of 64 bits are strings, whatever their size. */
static void write_value(json_writer *w, const schema_field *field, const pb_field *f) {
    char digits[TEXT_NUMBER_MAX];
    switch (field->type) {
    case SCHEMA_MESSAGE: write_message(w, field->message, f->bytes); break;
    case SCHEMA_STRING: jw_string(w, f->bytes); break;
    case SCHEMA_BYTES: jw_base64(w, f->bytes); break;
    case SCHEMA_TRACE_ID:
    case SCHEMA_SPAN_ID: jw_hex(w, f->bytes); break;
    case SCHEMA_BOOL: jw_bool(w, f->number != 0); break;
    case SCHEMA_DOUBLE: jw_double(w, pb_double(f->number)); break;
    case SCHEMA_ENUM: jw_int(w, (int32_t)f->number); break;
    case SCHEMA_SINT32: jw_int(w, pb_unzigzag((uint32_t)f->number)); break;
    case SCHEMA_UINT32:
    case SCHEMA_FIXED32: jw_int(w, (uint32_t)f->number); break;
    case SCHEMA_INT64:
    case SCHEMA_SFIXED64: jw_int_string(w, (int64_t)f->number); break;
    case SCHEMA_UINT64:
    case SCHEMA_FIXED64:
        snprintf(digits, sizeof digits, "%" PRIu64, f->number);
        jw_text(w, digits);
        break;
    }
}

static void write_items(json_writer *w, const schema_field *field, const pb_field *f) {
    if (field->type == SCHEMA_MESSAGE || field->type == SCHEMA_STRING) {
        write_value(w, field, f);
        return;
    }
    for (pb_reader packed = pb_open(f->bytes); pb_more(&packed);) {
        uint64_t number = field->type == SCHEMA_UINT64 ? pb_read_varint(&packed) : pb_read_fixed(&packed, 8);
        write_value(w, field, &(pb_field){.number = number});
    }
}

static void write_field(json_writer *w, const schema_field *field, slice message) {
    pb_field last = {0};
    pb_reader r = pb_open(message);
    for (pb_field f; pb_next(&r, &f);) {
        if (f.tag >> 3 != field->number) continue;
        if (field->label == SCHEMA_REPEATED) {
            if (!last.tag) jw_array(jw_key_slice(w, field->name));
            write_items(w, field, &f);
        }
        last = f;
    }
    if (last.tag && field->label == SCHEMA_REPEATED) jw_array_end(w);
    if (last.tag && field->label != SCHEMA_REPEATED) write_value(jw_key_slice(w, field->name), field, &last);
}

static void write_message(json_writer *w, const schema_message *type, slice message) {
    jw_object(w);
    for (size_t i = 0; i < type->count; i++) write_field(w, &type->fields[i], message);
    jw_object_end(w);
}

void otlp_protobuf_to_json(signal_kind signal, slice request, json_writer *w) {
    write_message(w, schema_request(signal), request);
}
