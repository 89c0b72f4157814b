#include "codec/lines/body.h"

#include "base/scanning.h"
#include "base/utf8.h"
#include "codec/lines/limits.h"
#include "codec/lines/line.h"
#include "codec/lines/structured.h"

static const line_options without_times = {.dates = NULL};

static bool read_object(log_builder *e, slice whole) {
    envelope from;
    if (envelope_open_fields(e, NULL, &from)) {
        line_read(e, &from, &without_times);
    } else {
        line_read_object(e, whole, NULL);
    }
    line_finish(e);
    return e->message.ptr != whole.ptr;
}

bool body_read_text(log_builder *e, slice text) {
    log_builder_clear(e);
    text = utf8_truncate(text, LINE_BODY_MAX_BYTES);
    while (take_any(&text, "\r\n")) {
    }
    slice object = slice_trim(text);
    error ignored;
    bool is_object = next_is_one_of(object, "{");
    if (is_object && fields_add_json(&e->fields, object, &ignored) != FIELDS_NONE) return read_object(e, object);

    envelope from = envelope_open_text(e, NULL, text);
    line_shape shape = line_read(e, &from, &(line_options){.only_text = is_object});
    line_finish(e);
    return shape.has_fields ? e->message.ptr != shape.text.ptr : from.writer != 0;
}

bool body_read_map(log_builder *e, value map, slice json) {
    log_builder_clear(e);
    fields_add_members(&e->fields, map);
    return read_object(e, json);
}

void body_read_attributes(log_builder *e, const attribute *const *attributes, size_t count, slice body) {
    log_builder_clear(e);
    for (size_t i = 0; i < count; i++) fields_add_value(&e->fields, attributes[i]->key->name, attributes[i]->value);
    size_t given = fields_count(&e->fields);
    e->message = body;
    structured_read_attributes(e);
    for (size_t i = 0; i < given; i++) {
        fields_at(&e->fields, i)->taken = true;
        fields_at(&e->fields, i)->meaning.part = PART_NONE;
    }
}
