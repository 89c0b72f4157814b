#include "codec/otlp/request_attribute.h"

#include "codec/otlp/intern.h"
#include "model/conventions.h"

#define ENDPOINT SLICE("endpoint")
#define FAILED SLICE("failed")
#define STREAM SLICE("stream")
#define LATE_FAILURE SLICE("late_failure")

enum { MAP_PAIRS = 1 };

static void put_flag(buffer *out, slice key, bool is_set) {
    if (is_set) value_put_pair(out, MAP_PAIRS, key, (value){.type = VALUE_BOOL, .integer = 1});
}

void request_attribute_put(buffer *out, const record *span) {
    size_t pair = pb_begin(out, SPAN_FIELD_ATTRIBUTES);
    pb_put_bytes(out, PAIR_KEY, SLICE(REQUEST_ATTRIBUTE));
    size_t any_value = pb_begin(out, PAIR_VALUE), map = pb_begin(out, VALUE_MAP);
    if (span->entry) value_put_pair(out, MAP_PAIRS, ENDPOINT, value_of_string(*span->entry));
    put_flag(out, FAILED, span->failed);
    put_flag(out, STREAM, span->marks & MARK_STREAM);
    put_flag(out, LATE_FAILURE, span->marks & MARK_LATE_FAILURE);
    pb_end(out, map);
    pb_end(out, any_value);
    pb_end(out, pair);
}

static bool has_flag(value map, slice key) {
    value flag;
    return value_find(value_walk_inside(map), key, &flag) && flag.type == VALUE_BOOL && flag.integer;
}

bool request_attribute_apply(decoder *d, record *span, const value *found) {
    const attribute **attributes = (const attribute **)span->attributes; /* The decoder has just made the list. */
    uint16_t kept = 0;
    for (size_t i = 0; i < span->attribute_count; i++) {
        if (&attributes[i]->value != found) attributes[kept++] = attributes[i];
    }
    span->attribute_count = kept;

    span->marks |= MARK_IN_CONTEXT;
    span->failed |= has_flag(*found, FAILED);
    if (has_flag(*found, STREAM)) span->marks |= MARK_STREAM;
    if (span->failed && has_flag(*found, LATE_FAILURE)) span->marks |= MARK_LATE_FAILURE;
    value name;
    if (!value_find(value_walk_inside(*found), ENDPOINT, &name) || name.type != VALUE_STRING) return true;
    span->naming = NAMED_BY_SENDER;
    return intern_text(d, value_string(name), &span->entry);
}
