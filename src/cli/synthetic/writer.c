#include "cli/synthetic/writer.h"

#include "base/text.h"

synth_envelope synth_begin_envelope(slice resource, const char *scope, buffer *out) {
    synth_envelope begun = {.group = pb_begin(out, REQUEST_GROUP)};
    pb_put_bytes(out, GROUP_RESOURCE, resource);
    begun.scope = pb_begin(out, GROUP_SCOPE);
    size_t identity = pb_begin(out, SCOPE_IDENTITY);
    pb_put_bytes(out, 1, slice_of(scope));
    pb_end(out, identity);
    return begun;
}

void synth_end_envelope(synth_envelope begun, buffer *out) {
    pb_end(out, begun.scope);
    pb_end(out, begun.group);
}

static size_t begin_pair(buffer *out, uint32_t field, const char *key) {
    size_t pair = pb_begin(out, field);
    pb_put_bytes(out, 1, slice_of(key));
    return pair;
}

synth_string synth_begin_string(buffer *out, uint32_t field, const char *key) {
    synth_string begun;
    begun.pair = begin_pair(out, field, key);
    begun.value = pb_begin(out, 2);
    begun.text = pb_begin(out, VALUE_STRING);
    return begun;
}

void synth_end_string(buffer *out, synth_string begun) {
    pb_end(out, begun.text);
    pb_end(out, begun.value);
    pb_end(out, begun.pair);
}

void synth_put_string(buffer *out, uint32_t field, const char *key, const char *value) {
    synth_string begun = synth_begin_string(out, field, key);
    buffer_text(out, value);
    synth_end_string(out, begun);
}

void synth_put_int(buffer *out, uint32_t field, const char *key, uint64_t value) {
    size_t pair = begin_pair(out, field, key);
    size_t any = pb_begin(out, 2);
    pb_put_varint(out, VALUE_INT, value);
    pb_end(out, any);
    pb_end(out, pair);
}

void synth_put_number(uint64_t number, buffer *out) {
    char scratch[TEXT_NUMBER_MAX];
    buffer_append(out, text_from_i64(scratch, (int64_t)number));
}

slice synth_severity_text(uint8_t severity) {
    switch (severity) {
    case SEVERITY_DEBUG: return SLICE("DEBUG");
    case SEVERITY_INFO: return SLICE("INFO");
    case SEVERITY_WARN: return SLICE("WARN");
    default: return SLICE("ERROR");
    }
}
