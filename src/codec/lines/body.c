#include "codec/lines/body.h"

#include "base/scanning.h"
#include "base/utf8.h"
#include "codec/lines/limits.h"
#include "codec/lines/line.h"
#include "codec/lines/structured.h"

static const line_options without_times = {.dates = NULL};

static bool read_object(log_builder *b, slice whole) {
    envelope from;
    if (envelope_open_fields(b, NULL, &from)) {
        line_read(b, &from, &without_times);
    } else {
        line_read_object(b, whole, NULL);
    }
    line_finish(b);
    return b->message.ptr != whole.ptr;
}

bool body_read_text(log_builder *b, slice text) {
    log_builder_clear(b);
    text = utf8_truncate(text, LINE_BODY_MAX_BYTES);
    while (take_any(&text, "\r\n")) continue;
    slice object = slice_trim(text);
    error ignored;
    bool is_object = next_is_one_of(object, "{");
    if (is_object && fields_add_json(&b->fields, object, &ignored) != FIELDS_NONE) return read_object(b, object);

    envelope from = envelope_open_text(b, NULL, text);
    line_shape shape = line_read(b, &from, &(line_options){.only_text = is_object});
    line_finish(b);
    return shape.has_fields ? b->message.ptr != shape.text.ptr : from.writer != 0;
}

bool body_read_map(log_builder *b, value map, slice json) {
    log_builder_clear(b);
    fields_add_members(&b->fields, map);
    return read_object(b, json);
}

void body_read_attributes(log_builder *b, const attribute *const *attributes, size_t count, slice body) {
    log_builder_clear(b);
    for (size_t i = 0; i < count; i++) fields_add_value(&b->fields, attributes[i]->key->name, attributes[i]->value);
    size_t given = fields_count(&b->fields);
    b->message = body;
    structured_read_attributes(b);
    for (size_t i = 0; i < given; i++) {
        fields_at(&b->fields, i)->taken = true;
        fields_at(&b->fields, i)->meaning.part = PART_NONE;
    }
}
