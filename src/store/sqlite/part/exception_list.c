#include "store/sqlite/part/exception_list.h"

#include "model/exceptions/masked_message.h"
#include "store/summary/judge.h"

void exception_encoder_init(exception_encoder *r, bool masks) {
    memset(r, 0, sizeof *r);
    r->masks = masks;
    for (size_t i = 0; i < EXCEPTION_LIST_DICTIONARIES; i++) part_dictionary_init(&r->lists[i]);
}

void exception_encoder_free(exception_encoder *r) {
    for (size_t i = 0; i < EXCEPTION_LIST_DICTIONARIES; i++) part_dictionary_free(&r->lists[i]);
    buffer_free(&r->facts);
    buffer_free(&r->items);
    buffer_free(&r->scratch);
}

static void put_report(exception_encoder *r, const exception *e) {
    nanos_write(&r->items, e->time_ns - r->previous_ns);
    r->previous_ns = e->time_ns;
    r->min_ns = r->max_ns ? MIN(r->min_ns, e->time_ns) : e->time_ns;
    r->max_ns = MAX(r->max_ns, e->time_ns);
    pb_write_varint(&r->items, part_dictionary_number(&r->lists[EXCEPTION_LIST_SOURCES], &e->source->encoded));
    pb_write_varint(&r->items, part_dictionary_add(&r->lists[EXCEPTION_LIST_TEXTS], NULL, e->type));
    slice message = r->masks ? masked_message_encode(e, &r->scratch) : e->message;
    r->items.failed |= r->scratch.failed;
    pb_write_varint(&r->items, part_dictionary_add(&r->lists[EXCEPTION_LIST_TEXTS], NULL, message));
    BUFFER_PUSH(&r->items, e->group);
    BUFFER_PUSH(&r->items, e->occurrence);
    char room[EXCEPTION_PARTICULARS_BYTES];
    pb_write_bytes(&r->items, exception_encode_particulars(e, room));
}

void exception_encoder_add(exception_encoder *r, const record *row, signal_kind signal) {
    if (signal == SIGNAL_SPANS && !row->extra) return;
    part_dictionary *keys = &r->lists[EXCEPTION_LIST_KEYS];
    exception_walk walk = exception_walk_record(row, signal);
    bool any = false;
    for (exception e; exception_next(&walk, &e); any = true) {
        value_walk own = value_walk_field(e.event, EVENT_ATTRIBUTES);
        slice key;
        for (value unused; value_next_pair(&own, &key, &unused);) part_dictionary_add(keys, NULL, key);
        r->cut |= e.type.len > EXCEPTION_TEXT_MAX || e.message.len > EXCEPTION_TEXT_MAX;
        r->items.failed |= !exception_identify(&walk, &e, &r->scratch);
        put_report(r, &e);
    }
    for (size_t i = 0; any && i < row->attribute_count; i++)
        part_dictionary_number(keys, &row->attributes[i]->key->name);
}

bool exception_encoder_add_stored(exception_encoder *r, exception_cursor *c, error *err) {
    r->cut |= c->cut;
    for (size_t i = 0; i < c->keys.count; i++)
        part_dictionary_number(&r->lists[EXCEPTION_LIST_KEYS], &c->keys.items[i]);
    while (exception_cursor_next(c)) put_report(r, &c->current);
    return !c->items.broken || blob_malformed(err);
}

void exception_encoder_add_history(exception_encoder *r, const history *page) {
    for (size_t i = 0; i < page->key_count; i++) part_dictionary_number(&r->lists[EXCEPTION_LIST_KEYS], &page->keys[i]);
    for (size_t i = 0; i < page->report_count; i++) put_report(r, &page->reports[i]);
}

void exception_encoder_finish(exception_encoder *r, const buffer *sections[static EXCEPTION_LIST_SECTIONS]) {
    pb_write_varint(&r->facts, r->cut);
    pb_write_varint(&r->facts, FINGERPRINT_VERSION);
    for (size_t i = 0; i < EXCEPTION_LIST_DICTIONARIES; i++) sections[i] = &r->lists[i].listed;
    sections[EXCEPTION_LIST_HEADER] = &r->facts;
    sections[EXCEPTION_LIST_ITEMS] = &r->items;
}

bool exception_cursor_open(exception_cursor *c, db *d, const part *p, arena *memory, error *err) {
    slice sections[EXCEPTION_LIST_SECTIONS];
    if (!blob_read_sections(d, p->id, BLOB_EXCEPTIONS, memory, sections, COUNT(sections), err)) return false;
    pb_reader facts = pb_open(sections[EXCEPTION_LIST_HEADER]);
    *c = (exception_cursor){.cut = pb_read_varint(&facts), .items = pb_open(sections[EXCEPTION_LIST_ITEMS])};
    c->fingerprint_version = pb_read_varint(&facts);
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
    e->group = pb_read_fixed(r, 8);
    e->occurrence = pb_read_fixed(r, 8);
    slice particulars = c->fingerprint_version > 1 ? pb_read_bytes(r) : SLICE("");
    if (!exception_decode_particulars(e, particulars) || e->time_ns <= 0) pb_break(r);
    return !r->broken;
}

bool exception_cursor_decides(const exception_cursor *c, const filter *f, signal_kind signal) {
    for (size_t i = 0; i < f->term_count; i++) {
        const filter_term *term = f->terms[i];
        if (text_list_has_key(&c->keys, &c->sources, term) || (term->field == TERM_WORDS && c->cut)) return false;
    }
    return !summary_needs_rows(f, signal);
}
