#include "codec/otlp/fragments.h"

#include "base/json_reader.h"
#include "codec/lines/envelope.h"
#include "codec/lines/limits.h"
#include "codec/otlp/intern.h"

/* Where a shipper has put the fields of the journal's entry. With attributes, the body is the message. */
typedef enum { IN_MAP, IN_JSON, IN_ATTRIBUTES } journal_layout;

typedef struct {
    size_t first; /* The number of its first fragment among the scope's logs. */
    journal_layout layout;
    bool is_open; /* More fragments are to come. */
    size_t fragment_count;
    buffer text;
} cut_line;

typedef struct {
    account *memory;
    buffer *out;
    field_list fields;
    bool has_joined, failed;

    /* The rest is about the current scope. */
    buffer lines;    /* Its cut_lines, in order. */
    buffer later;    /* The numbers of the logs that are later fragments, in order. */
    table by_writer; /* For each writer, the number of its last line, counted from 1. */
} joiner;

bool fragments_were_seen(decoder *d) {
    return intern_has_seen_key(d, SLICE(JOURNAL_DOCKER_MARK)) || intern_has_seen_key(d, SLICE(JOURNAL_OWN_MARK));
}

/* Finding the fragments */

/* Returns an empty value for a body that comes in several parts, which no shipper writes. */
static value body_of(slice log) {
    value_walk bodies = value_walk_field(log, LOG_BODY);
    value body = {0};
    bool is_single = value_next_item(&bodies, &body) && !value_next_item(&bodies, &(value){0});
    return is_single ? body : (value){0};
}

static bool read_journal_fields(joiner *j, slice log, journal_layout *layout, envelope *out) {
    value body = body_of(log);
    fields_clear(&j->fields);
    *layout = body.type == VALUE_MAP ? IN_MAP : IN_JSON;
    if (body.type == VALUE_MAP) {
        fields_add_members(&j->fields, body);
        return envelope_read_fragment(&j->fields, out);
    }
    if (body.type != VALUE_STRING) return false;
    if (fields_add_json(&j->fields, value_data(body), &(error){0}) == FIELDS_WHOLE &&
        envelope_read_fragment(&j->fields, out)) {
        /* The fields may have been read leniently, but the object is written again member by member. */
        json_reader r = jr_open(value_data(body), LINE_DEPTH_MAX);
        jr_token object;
        return jr_read(&r, &object) && jr_skip(&r, object);
    }

    *layout = IN_ATTRIBUTES;
    fields_clear(&j->fields);
    fields_add_value(&j->fields, SLICE(JOURNAL_MESSAGE), body);
    value_walk attributes = value_walk_field(log, LOG_FIELD_ATTRIBUTES);
    slice key;
    for (value v; value_next_pair(&attributes, &key, &v);) fields_add_value(&j->fields, key, v);
    return envelope_read_fragment(&j->fields, out);
}

/* Adds a log to the line that it is a fragment of, if any. Returns false without memory. */
static bool scan_log(joiner *j, slice log, size_t number) {
    journal_layout layout;
    envelope fragment;
    if (!read_journal_fields(j, log, &layout, &fragment)) return true;
    size_t *last = table_upsert(&j->by_writer, SLICE_OF_OBJECT(fragment.writer), NULL);
    if (!last) return false;
    cut_line *line = *last ? &BUFFER_ITEMS(&j->lines, cut_line)[*last - 1] : NULL;
    if (line && line->is_open && line->text.len + fragment.text.len <= LINE_BODY_MAX_BYTES) {
        if (!BUFFER_PUSH(&j->later, number)) return false;
    } else if (fragment.is_partial) {
        line = buffer_extend(&j->lines, sizeof *line);
        if (!line) return false;
        *line = (cut_line){.first = number, .layout = layout, .text.account = j->memory};
        *last = BUFFER_COUNT(&j->lines, cut_line);
    } else {
        *last = 0;
        return true;
    }
    line->is_open = fragment.is_partial;
    line->fragment_count++;
    return buffer_append(&line->text, fragment.text);
}

/* Writing a line. It is its first fragment with the whole text, and without the marks of a fragment if it is complete.
 */

static bool is_outdated(const cut_line *line, slice key) { return !line->is_open && envelope_is_fragment_mark(key); }

/* Works like pb_next, but also gives the field as it was sent. */
static bool next_field(pb_reader *r, pb_field *f, slice *wire) {
    const uint8_t *start = r->at;
    if (!pb_next(r, f)) return false;
    *wire = (slice){(const char *)start, (size_t)(r->at - start)};
    return true;
}

static slice key_of(slice pair) { return value_field(pair, PB_LEN(PAIR_KEY)).bytes; }

static void put_map_body(buffer *out, value map, const cut_line *line) {
    size_t body = pb_begin(out, LOG_BODY), list = pb_begin(out, VALUE_MAP);
    value_walk members = value_walk_inside(map);
    for (slice pair; value_next_message(&members, &pair);) {
        if (slice_equal(key_of(pair), SLICE(JOURNAL_MESSAGE))) {
            value_put_pair(out, members.number, key_of(pair), value_of_string(buffer_slice(&line->text)));
        } else if (!is_outdated(line, key_of(pair))) {
            pb_put_bytes(out, members.number, pair);
        }
    }
    pb_end(out, list);
    pb_end(out, body);
}

static void put_json_body(buffer *out, slice json, const cut_line *line, buffer *scratch) {
    size_t body = pb_begin(out, LOG_BODY), text = pb_begin(out, VALUE_STRING);
    json_reader r = jr_open(json, LINE_DEPTH_MAX);
    json_writer w = {.out = out};
    jr_token key, item;
    jr_read(&r, &item);
    jw_object(&w);
    while (jr_member(&r, &key)) {
        const char *start = r.at;
        slice name = jr_text(key, scratch);
        if (!jr_read(&r, &item) || !jr_skip(&r, item) || is_outdated(line, name)) continue;
        jw_key_slice(&w, name);
        if (slice_equal(name, SLICE(JOURNAL_MESSAGE))) {
            jw_string(&w, buffer_slice(&line->text));
        } else {
            jw_raw(&w, slice_trim((slice){start, (size_t)(r.at - start)}));
        }
    }
    jw_object_end(&w);
    pb_end(out, text);
    pb_end(out, body);
}

static void put_line(joiner *j, slice first_fragment, const cut_line *line) {
    buffer *out = j->out;
    size_t begun = pb_begin(out, GROUP_ITEMS);
    pb_reader r = pb_open(first_fragment);
    slice wire;
    for (pb_field f; next_field(&r, &f, &wire);) {
        bool is_mark = f.tag == PB_LEN(LOG_FIELD_ATTRIBUTES) && is_outdated(line, key_of(f.bytes));
        if (f.tag != PB_LEN(LOG_BODY) && !is_mark) buffer_append(out, wire);
    }
    switch (line->layout) {
    case IN_MAP: put_map_body(out, body_of(first_fragment), line); break;
    case IN_JSON: put_json_body(out, value_data(body_of(first_fragment)), line, &j->fields.scratch); break;
    case IN_ATTRIBUTES: value_put(out, LOG_BODY, value_of_string(buffer_slice(&line->text))); break;
    }
    pb_end(out, begun);
}

/* Writing the request */

/* Copies fields up to the next one with that number, and gives that one instead. */
static bool copy_until(joiner *j, pb_reader *r, uint32_t number, pb_field *f, slice *wire) {
    while (next_field(r, f, wire)) {
        if (f->tag == PB_LEN(number)) return true;
        buffer_append(j->out, *wire);
    }
    return false;
}

static void put_logs(joiner *j, slice scope) {
    size_t number = 0, next_line = 0, next_later = 0;
    pb_reader r = pb_open(scope);
    slice wire;
    for (pb_field f; copy_until(j, &r, GROUP_ITEMS, &f, &wire);) {
        const cut_line *line =
            next_line < BUFFER_COUNT(&j->lines, cut_line) ? &BUFFER_ITEMS(&j->lines, cut_line)[next_line] : NULL;
        bool is_first = line && line->first == number;
        bool is_later =
            next_later < BUFFER_COUNT(&j->later, size_t) && BUFFER_ITEMS(&j->later, size_t)[next_later] == number;
        if (is_first && line->fragment_count > 1) {
            put_line(j, f.bytes, line);
        } else if (!is_later) {
            buffer_append(j->out, wire);
        }
        next_line += is_first;
        next_later += is_later;
        number++;
    }
}

static void put_scope(joiner *j, slice scope) {
    value_walk logs = value_walk_field(scope, GROUP_ITEMS);
    slice log;
    for (size_t number = 0; !j->failed && value_next_message(&logs, &log); number++)
        j->failed = !scan_log(j, log, number) || j->fields.failed;
    j->has_joined |= j->later.len > 0;
    if (!j->failed) put_logs(j, scope);

    for (size_t i = 0; i < BUFFER_COUNT(&j->lines, cut_line); i++)
        buffer_free(&BUFFER_ITEMS(&j->lines, cut_line)[i].text);
    buffer_clear(&j->lines);
    buffer_clear(&j->later);
    table_free(&j->by_writer);
}

/* Copies a message, but has `put` write the contents of each of its fields with that number. */
static void put_each(joiner *j, slice message, uint32_t number, void (*put)(joiner *, slice)) {
    pb_reader r = pb_open(message);
    slice wire;
    for (pb_field f; copy_until(j, &r, number, &f, &wire);) {
        size_t begun = pb_begin(j->out, number);
        put(j, f.bytes);
        pb_end(j->out, begun);
    }
}

static void put_resource(joiner *j, slice resource) { put_each(j, resource, GROUP_ITEMS, put_scope); }

bool fragments_join(slice request, account *memory, buffer *out) {
    joiner j = {.memory = memory,
                .out = out,
                .fields = fields_charging(memory),
                .lines.account = memory,
                .later.account = memory};
    table_init(&j.by_writer, sizeof(size_t), memory);
    put_each(&j, request, REQUEST_RESOURCES, put_resource);
    j.failed |= j.fields.scratch.failed;
    fields_free(&j.fields);
    buffer_free(&j.lines);
    buffer_free(&j.later);
    return j.has_joined && !j.failed && !out->failed;
}
