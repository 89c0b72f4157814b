/* value.h: OTLP's AnyValue, and attributes.
 *
 * Arrays and maps stay in protobuf form and are walked when needed, so there is never a tree of objects. Everything
 * in the model is canonical (docs/formats/model.md): text is valid UTF-8, keys are unique, and the same content has
 * the same bytes. */
#pragma once

#include "base/json_writer.h"
#include "base/pb.h"
#include "base/text.h"

/* The numbers are those of AnyValue's fields. */
typedef enum {
    VALUE_EMPTY = 0,
    VALUE_STRING = 1,
    VALUE_BOOL = 2,
    VALUE_INT = 3,
    VALUE_DOUBLE = 4,
    VALUE_ARRAY = 5,
    VALUE_MAP = 6,
    VALUE_BYTES = 7,
} value_type;

typedef struct {
    value_type type;
    uint32_t size; /* The length of `data`. */
    union {
        int64_t integer; /* An integer, or a bool as 0 or 1. */
        double real;
        const char *data; /* A string, bytes, an ArrayValue or a KeyValueList. */
    };
} value;

static inline value value_of_data(value_type type, slice data) {
    return (value){.type = type, .size = (uint32_t)data.len, .data = data.ptr};
}
static inline value value_of_string(slice text) { return value_of_data(VALUE_STRING, text); }
static inline value value_of_bool(bool truth) { return (value){.type = VALUE_BOOL, .integer = truth}; }
static inline value value_of_int(int64_t integer) { return (value){.type = VALUE_INT, .integer = integer}; }
static inline value value_of_double(double real) { return (value){.type = VALUE_DOUBLE, .real = real}; }

static inline bool value_has_data(value v) {
    return v.type == VALUE_STRING || v.type == VALUE_ARRAY || v.type == VALUE_MAP || v.type == VALUE_BYTES;
}
static inline slice value_data(value v) { return (slice){v.data, v.size}; }
/* Returns the text of a string, and nothing for any other value. */
static inline slice value_string(value v) { return v.type == VALUE_STRING ? value_data(v) : SLICE(""); }

/* Takes one field of an AnyValue. A field that is none of its members leaves `out` as it is. */
static inline void value_take_field(const pb_field *f, value *out) {
    switch (f->tag) {
    case PB_LEN(VALUE_STRING):
    case PB_LEN(VALUE_ARRAY):
    case PB_LEN(VALUE_MAP):
    case PB_LEN(VALUE_BYTES): *out = value_of_data(f->tag >> 3, f->bytes); break;
    case PB_VARINT(VALUE_BOOL): *out = value_of_bool(f->number != 0); break;
    case PB_VARINT(VALUE_INT): *out = value_of_int((int64_t)f->number); break;
    case PB_FIXED64(VALUE_DOUBLE): *out = value_of_double(pb_double(f->number)); break;
    default: break;
    }
}

enum { PAIR_KEY = 1, PAIR_VALUE = 2 };

/* Reads a canonical AnyValue. */
value value_decode(slice message);

/* Writes an AnyValue or a KeyValue as field `number`. */
void value_put(buffer *out, uint32_t number, value v);
void value_put_pair(buffer *out, uint32_t number, slice key, value v);

/* Walks the repeated AnyValue or KeyValue field of a canonical message. */
typedef struct {
    pb_reader reader;
    uint32_t number;
} value_walk;

static inline value_walk value_walk_field(slice message, uint32_t number) {
    return (value_walk){pb_open(message), number};
}
/* Walks the items of an array or the members of a map. */
static inline value_walk value_walk_inside(value v) { return value_walk_field(value_data(v), 1); }

/* Each of these three takes the next element, and returns false at the end. */
bool value_next_message(value_walk *walk, slice *message);
bool value_next_item(value_walk *walk, value *item);
bool value_next_pair(value_walk *walk, slice *key, value *out);
/* Looks for a key among the pairs of a walk. If it is not there, it returns false and leaves `out` empty. */
bool value_find(value_walk walk, slice key, value *out);

/* Writes a value as JSON, in which bytes become base64 and an empty value becomes null. */
void value_write_json(json_writer *w, value v);
void value_write_pairs_json(json_writer *w, value_walk pairs);
/* Writes a value as text: like JSON, except that an empty value is nothing, and a scalar has no quotes or escapes. */
void value_write_text(buffer *out, value v);

/* Returns the last field with this tag in a canonical message, or all zeros if there is none. */
pb_field value_field(slice message, uint32_t tag);
