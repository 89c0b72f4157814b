/* What a log's sender left unsaid is read from its attributes and its body: docs/logs.md.
 *
 * Only what is missing is filled in, and what is found depends on nothing but the record. So a replay gives the same
 * rows, and a row that is exported and sent again gains nothing more. */
#include "codec/lines/body.h"
#include "codec/lines/stack.h"
#include "codec/otlp/intern.h"

/* The fields from a body may take this many bytes as protobuf, so that they cannot multiply the size of a row. */
#define FIELD_BYTES_PER_BODY_BYTE 4
#define FIELDS_MIN_BYTES KIB
#define FIELDS_MAX_BYTES (2 * MIB)

typedef struct {
    decoder *d;
    record *row;
    size_t bytes_left;
} row_filler;

static size_t attribute_count(const decoder *d) { return BUFFER_COUNT(&d->attributes, const attribute *); }

static bool has_exception(const decoder *d) {
    for (size_t i = 0; i < attribute_count(d); i++) {
        slice key = BUFFER_ITEMS(&d->attributes, const attribute *)[i]->key->name;
        if (slice_equal(key, SLICE("exception.type")) || slice_equal(key, SLICE("exception.message"))) return true;
    }
    return false;
}

static inline bool is_of_exception(slice key) {
    return slice_equal(key, SLICE("exception.type")) || slice_equal(key, SLICE("exception.message")) ||
           slice_equal(key, SLICE("exception.stacktrace"));
}

/* The body is shown as it was sent, so the members that a reader sees in it can be filtered on. Only times and ids are
 * left out, which are never the same twice and have places of their own. */
static bool becomes_attribute(const line_field *f) {
    record_part part = f->meaning.part;
    return !f->taken || part == PART_MESSAGE || part == PART_LEVEL || part == PART_SERVICE;
}

static bool add_fields(row_filler *f, field_list *fields) {
    decoder *d = f->d;
    if (fields->failed) return decoder_no_scratch(d);
    if (fields_count(fields) == 0) return true;
    size_t fixed_count = attribute_count(d);
    bool was_exception = has_exception(d);
    for (size_t i = 0; i < fields_count(fields); i++) {
        const line_field *field = fields_at(fields, i);
        size_t size = field->key.len + (value_has_data(field->value) ? field->value.size : 0);
        if (!becomes_attribute(field) || size > f->bytes_left) continue;
        f->bytes_left -= size;
        bool is_optional = !is_of_exception(field->key);
        if (was_exception && !is_optional) continue;
        if (!intern_field(d, field->key, field->value, fixed_count, is_optional)) return false;
    }
    return true;
}

/* A span of another trace than the sender's would link the log to nothing. */
static void fill_ids(record *row, const log_builder *found) {
    bool has_trace = trace_id_is_set(&found->trace);
    if (has_trace && !trace_id_is_set(&row->trace)) {
        row->trace = found->trace;
        if (row->flags == 0) row->flags = found->flags;
    }
    bool is_other_trace = has_trace && memcmp(&row->trace, &found->trace, sizeof row->trace) != 0;
    if (!span_id_is_set(&row->span) && !is_other_trace) row->span = found->span;
}

static bool fill_from(row_filler *f, log_builder *found) {
    record *row = f->row;
    if (row->severity == 0 && found->severity) {
        row->severity = found->severity;
        bool needs_text = !row->severity_text && found->severity_text.len;
        if (needs_text && !intern_text(f->d, found->severity_text, &row->severity_text)) return false;
    }
    fill_ids(row, found);
    return add_fields(f, &found->fields);
}

static bool may_hold_stack(const decoder *d) {
    for (size_t i = 0; i < attribute_count(d); i++) {
        value v = BUFFER_ITEMS(&d->attributes, const attribute *)[i]->value;
        if (v.type == VALUE_MAP ||
            (v.type == VALUE_STRING && v.size >= STACK_MIN_BYTES && memchr(v.data, '\n', v.size)))
            return true;
    }
    return false;
}

static bool may_hold_part(const decoder *d) {
    for (size_t i = 0; i < attribute_count(d); i++) {
        const attribute *a = BUFFER_ITEMS(&d->attributes, const attribute *)[i];
        if (a->value.type == VALUE_MAP || intern_key_names_part(a->key)) return true;
    }
    return false;
}

/* A sender that has found a level has done its own parsing, but may have left an error's stack under a logger's key. */
static bool read_attributes(row_filler *f) {
    decoder *d = f->d;
    unsigned severity = f->row->severity;
    bool is_wanted = severity ? severity >= SEVERITY_ERROR && may_hold_stack(d) : may_hold_part(d);
    if (!is_wanted) return true;
    body_read_attributes(&d->outer_line, BUFFER_ITEMS(&d->attributes, const attribute *), attribute_count(d),
                         text_at(f->row->text));
    /* This has an allowance of its own, so that the body gets as much whether or not the attributes were read. */
    row_filler own = {.d = d, .row = f->row, .bytes_left = FIELDS_MAX_BYTES};
    if (severity) return add_fields(&own, &d->outer_line.fields);
    return fill_from(&own, &d->outer_line);
}

static bool is_worth_reading(const record *row, slice text) {
    return row->severity ? body_may_be_structured(text, row->severity) : text.len > 0;
}

bool decode_log_body(decoder *d, value body, record *row) {
    slice text = text_at(row->text);
    row_filler f = {.d = d,
                    .row = row,
                    .bytes_left = MIN(FIELDS_MIN_BYTES + FIELD_BYTES_PER_BODY_BYTE * text.len, FIELDS_MAX_BYTES)};
    if (!read_attributes(&f)) return false;
    if (body.type != VALUE_MAP && (body.type != VALUE_STRING || !is_worth_reading(row, text))) return true;

    size_t sent_count = attribute_count(d);
    unsigned sent_severity = row->severity;
    log_builder *line = &d->outer_line;
    bool has_message;
    if (body.type == VALUE_MAP) {
        has_message = body_read_map(line, body, text);
    } else {
        has_message = body_read_text(line, text);
    }
    if (!fill_from(&f, line)) return false;
    /* `pintail import` sends a line's message as the body, so that message is read once more here too. */
    if (has_message && is_worth_reading(row, line->message)) {
        body_read_text(&d->inner_line, line->message);
        if (!fill_from(&f, &d->inner_line)) return false;
    }
    /* The new attributes and the level will be the sender's if the row is sent again. */
    bool is_changed = attribute_count(d) != sent_count || row->severity != sent_severity;
    if (!is_changed) return true;
    return read_attributes(&f);
}
