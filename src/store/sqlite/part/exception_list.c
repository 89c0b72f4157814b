#include "store/sqlite/part/exception_list.h"

#include "model/exceptions/masked_message.h"
#include "store/summary/group_filter.h"

/* ---- Writing ---- */

void exception_encoder_init(exception_encoder *encoder, bool masks) {
    memset(encoder, 0, sizeof *encoder);
    encoder->masks = masks;
    for (size_t i = 0; i < EXCEPTION_LIST_DICTIONARIES; i++) part_dictionary_init(&encoder->dictionaries[i]);
}

void exception_encoder_free(exception_encoder *encoder) {
    for (size_t i = 0; i < EXCEPTION_LIST_DICTIONARIES; i++) part_dictionary_free(&encoder->dictionaries[i]);
    buffer_free(&encoder->header);
    buffer_free(&encoder->items);
    buffer_free(&encoder->scratch);
}

static void put_exception(exception_encoder *encoder, const exception *e) {
    nanos_write(&encoder->items, e->time_ns - encoder->previous_ns);
    encoder->previous_ns = e->time_ns;
    encoder->min_ns = encoder->max_ns ? MIN(encoder->min_ns, e->time_ns) : e->time_ns;
    encoder->max_ns = MAX(encoder->max_ns, e->time_ns);
    pb_write_varint(&encoder->items,
                    part_dictionary_number(&encoder->dictionaries[EXCEPTION_LIST_SOURCES], &e->source->encoded));
    pb_write_varint(&encoder->items, part_dictionary_add(&encoder->dictionaries[EXCEPTION_LIST_TEXTS], NULL, e->type));
    slice message = e->message;
    if (encoder->masks) message = masked_message_encode(e, &encoder->scratch);
    encoder->items.failed |= encoder->scratch.failed;
    pb_write_varint(&encoder->items, part_dictionary_add(&encoder->dictionaries[EXCEPTION_LIST_TEXTS], NULL, message));
    BUFFER_PUSH(&encoder->items, e->fingerprint);
    BUFFER_PUSH(&encoder->items, e->occurrence);
    char particulars[EXCEPTION_PARTICULARS_BYTES];
    pb_write_bytes(&encoder->items, exception_encode_particulars(e, particulars));
}

void exception_encoder_add(exception_encoder *encoder, const record *row, signal_kind signal) {
    if (signal == SIGNAL_SPANS && !row->extra) return;
    part_dictionary *keys = &encoder->dictionaries[EXCEPTION_LIST_KEYS];
    exception_walk walk = exception_walk_record(row, signal);
    bool has_any = false;
    for (exception e; exception_next(&walk, &e);) {
        has_any = true;
        value_walk attributes = value_walk_field(e.event, EVENT_ATTRIBUTES);
        slice key;
        for (value unused; value_next_pair(&attributes, &key, &unused);) part_dictionary_add(keys, NULL, key);
        encoder->has_cut_text |= e.type.len > EXCEPTION_TEXT_MAX || e.message.len > EXCEPTION_TEXT_MAX;
        encoder->items.failed |= !exception_identify(&walk, &e, &encoder->scratch);
        put_exception(encoder, &e);
    }
    if (!has_any) return;
    for (size_t i = 0; i < row->attribute_count; i++) part_dictionary_number(keys, &row->attributes[i]->key->name);
}

bool exception_encoder_add_stored(exception_encoder *encoder, exception_cursor *c, error *err) {
    encoder->has_cut_text |= c->has_cut_text;
    for (size_t i = 0; i < c->keys.count; i++)
        part_dictionary_number(&encoder->dictionaries[EXCEPTION_LIST_KEYS], &c->keys.items[i]);
    while (exception_cursor_next(c)) put_exception(encoder, &c->current);
    return exception_cursor_ok(c, err);
}

void exception_encoder_add_history(exception_encoder *encoder, const history *page) {
    for (size_t i = 0; i < page->key_count; i++)
        part_dictionary_number(&encoder->dictionaries[EXCEPTION_LIST_KEYS], &page->keys[i]);
    for (size_t i = 0; i < page->report_count; i++) put_exception(encoder, &page->reports[i]);
}

void exception_encoder_finish(exception_encoder *encoder, const buffer *sections[static EXCEPTION_LIST_SECTIONS]) {
    pb_write_varint(&encoder->header, encoder->has_cut_text);
    pb_write_varint(&encoder->header, FINGERPRINT_VERSION);
    for (size_t i = 0; i < EXCEPTION_LIST_DICTIONARIES; i++) sections[i] = &encoder->dictionaries[i].section;
    sections[EXCEPTION_LIST_HEADER] = &encoder->header;
    sections[EXCEPTION_LIST_ITEMS] = &encoder->items;
}

/* ---- Reading ---- */

bool exception_cursor_open(exception_cursor *c, db *d, const part *p, arena *memory, error *err) {
    slice sections[EXCEPTION_LIST_SECTIONS];
    if (!blob_read_sections(d, p->id, BLOB_EXCEPTIONS, memory, sections, COUNT(sections), err)) return false;
    pb_reader header = pb_open(sections[EXCEPTION_LIST_HEADER]);
    *c = (exception_cursor){.items = pb_open(sections[EXCEPTION_LIST_ITEMS])};
    c->has_cut_text = pb_read_varint(&header);
    c->fingerprint_version = pb_read_varint(&header);
    return source_list_read(sections[EXCEPTION_LIST_SOURCES], memory, &c->sources, err) &&
           text_list_read(sections[EXCEPTION_LIST_KEYS], memory, &c->keys, err) &&
           text_list_read(sections[EXCEPTION_LIST_TEXTS], memory, &c->texts, err);
}

bool exception_cursor_next(exception_cursor *c) {
    pb_reader *r = &c->items;
    exception *e = &c->current;
    if (!pb_more(r)) return false;
    e->time_ns = wrapping_add(e->time_ns, nanos_read(r));
    e->source = source_list_at(&c->sources, pb_read_varint(r), r);
    e->type = text_at(text_list_at(&c->texts, pb_read_varint(r), r));
    masked_message_decode(e, text_at(text_list_at(&c->texts, pb_read_varint(r), r)));
    e->fingerprint = pb_read_fixed(r, 8);
    e->occurrence = pb_read_fixed(r, 8);
    slice particulars = SLICE("");
    if (c->fingerprint_version > 1) particulars = pb_read_bytes(r);
    if (!exception_decode_particulars(e, particulars) || e->time_ns <= 0) pb_break(r);
    return !r->broken;
}

bool exception_cursor_ok(const exception_cursor *c, error *err) {
    if (c->items.broken) return blob_malformed(err);
    return true;
}

bool exception_cursor_decides(const exception_cursor *c, const filter *f, signal_kind signal) {
    for (size_t i = 0; i < f->term_count; i++) {
        const filter_term *term = f->terms[i];
        if (text_list_has_key(&c->keys, &c->sources, term) || (term->field == TERM_WORDS && c->has_cut_text))
            return false;
    }
    return !summary_needs_rows(f, signal);
}
