/* schema.h: the messages of OTLP's export requests as data, for code that converts between protobuf and JSON.
 *
 * They follow opentelemetry-proto 1.11, without the fields that only profiles use. */
#pragma once

#include "base/slice.h"
#include "model/signal.h"

typedef enum {
    SCHEMA_MESSAGE,
    SCHEMA_STRING,
    SCHEMA_BYTES,    /* Base64 in JSON. */
    SCHEMA_TRACE_ID, /* Bytes, but hexadecimal in JSON. */
    SCHEMA_SPAN_ID,
    SCHEMA_BOOL,
    SCHEMA_ENUM,
    SCHEMA_DOUBLE,
    SCHEMA_INT64,
    SCHEMA_SFIXED64,
    SCHEMA_SINT32,
    SCHEMA_UINT32,
    SCHEMA_UINT64,
    SCHEMA_FIXED32,
    SCHEMA_FIXED64,
} schema_type;

/* No message has more than one oneof. */
typedef enum { SCHEMA_SINGLE, SCHEMA_REPEATED, SCHEMA_ONEOF } schema_label;

typedef struct {
    const char *prefix;       /* What every name starts with, such as "SPAN_KIND_". */
    const char *const *names; /* What follows it, by number. */
    size_t count;
} schema_enum;

typedef struct schema_message schema_message;

typedef struct {
    slice name; /* In lowerCamelCase. */
    uint32_t number;
    schema_type type;
    schema_label label;
    const schema_message *message;  /* For SCHEMA_MESSAGE. */
    const schema_enum *enumeration; /* For SCHEMA_ENUM. */
} schema_field;

struct schema_message {
    const schema_field *fields;
    size_t count;
};

/* Returns the Export<Signal>ServiceRequest, which has one field. */
const schema_message *schema_request(signal_kind signal);
extern const schema_message schema_any_value;
