#include "store/sqlite/part/record_rows.h"

#include "model/conventions.h"
#include "model/limits.h"
#include "model/words.h"
#include "store/index_keys.h"

unsigned record_traits(const record *r, signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS:
        return r->kind | r->status_code << TRAITS_STATUS_SHIFT | r->failed << TRAITS_FAILED_SHIFT |
               r->marks << TRAITS_MARKS_SHIFT;
    case SIGNAL_LOGS: return r->severity | r->severity_from_text << 5;
    case SIGNAL_METRICS: break;
    }
    UNREACHABLE();
}

bool record_set_traits(record *r, signal_kind signal, uint64_t traits) {
    switch (signal) {
    case SIGNAL_SPANS:
        r->kind = traits & 7;
        r->status_code = traits >> TRAITS_STATUS_SHIFT & 3;
        r->failed = traits >> TRAITS_FAILED_SHIFT & 1;
        r->marks = traits >> TRAITS_MARKS_SHIFT & MARKS_ALL;
        return traits >> TRAITS_MARKS_SHIFT <= MARKS_ALL;
    case SIGNAL_LOGS:
        r->severity = traits & TRAITS_SEVERITY_MASK;
        r->severity_from_text = traits >> 5 & 1;
        return traits >> 6 == 0 && r->severity <= SEVERITY_MAX;
    case SIGNAL_METRICS: break;
    }
    return false; /* A damaged row of the table `parts` may have any signal. */
}

/* ---- Writing ---- */

void record_encoder_init(record_encoder *e, signal_kind signal) {
    assert(signal != SIGNAL_METRICS);
    memset(e, 0, sizeof *e);
    e->signal = signal;
    for (size_t i = 0; i < RECORD_DICTIONARIES; i++) part_dictionary_init(&e->dictionaries[i]);
}

void record_encoder_free(record_encoder *e) {
    for (size_t i = 0; i < RECORD_DICTIONARIES; i++) part_dictionary_free(&e->dictionaries[i]);
    for (size_t i = 0; i < RECORD_FIELDS; i++) buffer_free(&e->fields[i]);
    buffer_free(&e->bloom_keys);
    buffer_free(&e->scratch);
}

/* Writes a reference to an entry of a dictionary that had `count_before` entries. Returns whether the entry is new. */
static bool put_reference(buffer *out, uint64_t number, size_t count_before) {
    bool is_new = number > count_before;
    uint64_t reference = number + 1;
    if (number == 0) reference = REFERS_TO_NONE;
    if (is_new) reference = REFERS_TO_NEXT;
    pb_write_varint(out, reference);
    return is_new;
}

/* `entry` may be NULL. Returns whether it is new. */
static bool put_entry(buffer *out, part_dictionary *list, const slice *entry) {
    size_t before = part_dictionary_count(list);
    return put_reference(out, part_dictionary_number(list, entry), before);
}

static void put_text(record_encoder *e, const slice *text) {
    if (put_entry(&e->fields[FIELD_TEXTS], &e->dictionaries[LIST_TEXTS], text)) words_hash(&e->bloom_keys, *text);
}

static void put_extra(record_encoder *e, const slice *extra) {
    bool is_new = put_entry(&e->fields[FIELD_TEXTS], &e->dictionaries[LIST_EXTRAS], extra);
    if (is_new && e->signal == SIGNAL_SPANS) index_add_event_keys(&e->bloom_keys, *extra);
}

static void put_attribute(record_encoder *e, const attribute *a) {
    part_dictionary *list = &e->dictionaries[LIST_ATTRIBUTES];
    size_t before = part_dictionary_count(list);
    uint64_t number = part_dictionary_cached(list, a);
    if (!number) {
        buffer *entry = &e->scratch;
        buffer_clear(entry);
        pb_write_varint(entry, part_dictionary_number(&e->dictionaries[LIST_KEYS], &a->key->name) << 3 | a->value.type);
        if (value_has_data(a->value)) {
            buffer_append(entry, value_data(a->value));
        } else if (a->value.type == VALUE_DOUBLE) {
            BUFFER_PUSH(entry, a->value.real);
        } else if (a->value.type != VALUE_EMPTY) {
            pb_write_varint(entry, pb_zigzag(a->value.integer));
        }
        list->section.failed |= entry->failed;
        number = part_dictionary_add(list, a, buffer_slice(entry));
    }
    if (put_reference(&e->fields[FIELD_ATTRIBUTES], number, before)) words_hash_value(&e->bloom_keys, a->value);
}

/* Writes those of the row's ids that are set, and returns the bits that say which they are. */
static unsigned put_ids(record_encoder *e, const record *row) {
    unsigned has = 0;
    if (trace_id_is_set(&row->trace)) has = memcmp(&row->trace, &e->trace, sizeof e->trace) ? HAS_TRACE : SAME_TRACE;
    if (has == HAS_TRACE) {
        uint64_t key = index_trace_key(&row->trace);
        BUFFER_PUSH(&e->bloom_keys, key);
        BUFFER_PUSH(&e->fields[FIELD_TRACE], row->trace);
    }
    e->trace = row->trace;
    if (span_id_is_set(&row->span)) has |= HAS_SPAN;
    if (e->signal == SIGNAL_SPANS && span_id_is_set(&row->parent)) has |= HAS_PARENT;
    if (has & HAS_SPAN) BUFFER_PUSH(&e->fields[FIELD_SPANS], row->span);
    if (has & HAS_PARENT) BUFFER_PUSH(&e->fields[FIELD_SPANS], row->parent);
    return has;
}

void record_encoder_add(record_encoder *e, const record *row, uint64_t seq) {
    buffer *f = e->fields;
    pb_write_varint(&f[FIELD_SEQ], pb_zigzag(wrapping_subtract((int64_t)seq, e->seq)));
    nanos_write(&f[FIELD_TIME], row->time_ns - e->time_ns);
    e->seq = (int64_t)seq;
    e->time_ns = row->time_ns;
    if (put_entry(&f[FIELD_SOURCE], &e->dictionaries[LIST_SOURCES], &row->source->encoded))
        index_add_attribute_keys(&e->bloom_keys, source_attributes(row->source));

    unsigned has = put_ids(e, row);
    put_text(e, row->text);
    put_extra(e, row->extra);
    switch (e->signal) {
    case SIGNAL_SPANS:
        put_text(e, row->entry);
        nanos_write(&f[FIELD_SECOND_TIME], row->duration_ns);
        break;
    case SIGNAL_LOGS:
        put_text(e, row->severity_text);
        put_text(e, row->event_name);
        if (row->observed_ns) {
            has |= HAS_OBSERVED;
            nanos_write(&f[FIELD_SECOND_TIME], wrapping_subtract(row->observed_ns, row->time_ns));
        }
        break;
    case SIGNAL_METRICS: UNREACHABLE();
    }
    const uint64_t traits[] = {has, record_traits(row, e->signal), row->flags, row->attribute_count};
    for (size_t i = 0; i < COUNT(traits); i++) pb_write_varint(&f[FIELD_TRAITS], traits[i]);
    for (size_t i = 0; i < row->attribute_count; i++) put_attribute(e, row->attributes[i]);
}

size_t record_encoder_weight(const record_encoder *e) {
    /* A reader keeps more for each entry than its bytes. */
    size_t weight = part_dictionary_count(&e->dictionaries[LIST_ATTRIBUTES]) * sizeof(attribute) +
                    part_dictionary_count(&e->dictionaries[LIST_SOURCES]) * sizeof(source);
    for (size_t i = 0; i < RECORD_DICTIONARIES; i++) weight += e->dictionaries[i].section.len;
    for (size_t i = 0; i < RECORD_FIELDS; i++) weight += e->fields[i].len;
    return weight;
}

void record_encoder_sections(const record_encoder *e, const buffer *sections[static RECORD_SECTIONS]) {
    for (size_t i = 0; i < RECORD_DICTIONARIES; i++) sections[i] = &e->dictionaries[i].section;
    for (size_t i = 0; i < RECORD_FIELDS; i++) sections[RECORD_DICTIONARIES + i] = &e->fields[i];
}

/* ---- Reading ---- */

bool record_decode_attribute(slice entry, const attribute_key *keys, size_t key_count, attribute *out) {
    pb_reader r = pb_open(entry);
    uint64_t head = pb_read_varint(&r);
    uint64_t key_index = (head >> 3) - 1;
    if (key_index >= key_count) return false;
    *out = (attribute){.key = &keys[key_index], .value.type = head & 7};
    if (value_has_data(out->value)) {
        out->value = value_of_data(head & 7, pb_read_raw(&r, pb_left(&r)));
    } else if (out->value.type == VALUE_DOUBLE) {
        out->value.real = pb_double(pb_read_fixed(&r, 8));
    } else if (out->value.type != VALUE_EMPTY) {
        out->value.integer = pb_unzigzag(pb_read_varint(&r));
    }
    return !r.broken;
}

bool record_decode_keys(slice section, arena *memory, const attribute_key **out, size_t *count, error *err) {
    text_list names;
    if (!text_list_read(section, memory, &names, err)) return false;
    attribute_key *keys = ARENA_ARRAY(memory, attribute_key, names.count);
    if (!keys) return account_fail(memory->account, err);
    for (size_t i = 0; i < names.count; i++)
        keys[i] = (attribute_key){names.items[i], (uint8_t)convention_of_key(names.items[i])};
    *out = keys;
    *count = names.count;
    return true;
}

static bool read_attributes(record_cursor *c, slice key_section, slice section, arena *memory, error *err) {
    const attribute_key *keys;
    size_t key_count;
    if (!record_decode_keys(key_section, memory, &keys, &key_count, err)) return false;
    pb_reader r = pb_open(section);
    for (; pb_more(&r); c->attribute_count++) pb_read_bytes(&r);
    c->attributes = ARENA_ARRAY(memory, attribute, c->attribute_count);
    c->row_attributes = ARENA_ARRAY(memory, const attribute *, MIN(c->attribute_count, LIMIT_ATTRIBUTES));
    if (!c->attributes || !c->row_attributes) return account_fail(memory->account, err);
    r = pb_open(section);
    for (size_t i = 0; i < c->attribute_count; i++) {
        if (!record_decode_attribute(pb_read_bytes(&r), keys, key_count, &c->attributes[i])) return blob_malformed(err);
    }
    return true;
}

bool record_cursor_open(record_cursor *c, db *d, int64_t part_id, signal_kind signal, arena *memory, error *err) {
    assert(signal != SIGNAL_METRICS);
    *c = (record_cursor){.signal = signal};
    slice sections[RECORD_SECTIONS];
    if (!blob_read_sections(d, part_id, BLOB_ROWS, memory, sections, COUNT(sections), err)) return false;
    for (size_t i = 0; i < RECORD_FIELDS; i++) c->fields[i] = pb_open(sections[RECORD_DICTIONARIES + i]);
    return source_list_read(sections[LIST_SOURCES], memory, &c->sources, err) &&
           text_list_read(sections[LIST_TEXTS], memory, &c->texts, err) &&
           text_list_read(sections[LIST_EXTRAS], memory, &c->extras, err) &&
           read_attributes(c, sections[LIST_KEYS], sections[LIST_ATTRIBUTES], memory, err);
}

static uint32_t get_reference(pb_reader *r, uint32_t *used) {
    return record_resolve_reference((uint32_t)pb_read_varint(r), used);
}

static const slice *get_text(record_cursor *c, const text_list *list, size_t which) {
    pb_reader *r = &c->fields[FIELD_TEXTS];
    return text_list_at(list, get_reference(r, &c->used[which]), r);
}

static void get_attributes(record_cursor *c, uint64_t count) {
    pb_reader *r = &c->fields[FIELD_ATTRIBUTES];
    if (count > MIN(c->attribute_count, LIMIT_ATTRIBUTES)) pb_break(r);
    for (size_t i = 0; i < count && !r->broken; i++) {
        uint32_t index = get_reference(r, &c->used[LIST_ATTRIBUTES]) - 1;
        if (index >= c->attribute_count) pb_break(r);
        if (!r->broken) c->row_attributes[i] = &c->attributes[index];
    }
    c->row.attributes = c->row_attributes;
    c->row.attribute_count = (uint16_t)count;
}

static bool is_sound(const record_cursor *c) {
    bool broken = false;
    for (size_t i = 0; i < RECORD_FIELDS; i++) broken |= c->fields[i].broken;
    return !broken;
}

bool record_cursor_next(record_cursor *c) {
    pb_reader *f = c->fields;
    record *row = &c->row;
    if (!pb_more(&f[FIELD_SEQ])) return false;
    c->seq += (uint64_t)pb_unzigzag(pb_read_varint(&f[FIELD_SEQ]));
    row->time_ns = wrapping_add(row->time_ns, nanos_read(&f[FIELD_TIME]));
    row->source =
        source_list_at(&c->sources, get_reference(&f[FIELD_SOURCE], &c->used[LIST_SOURCES]), &f[FIELD_SOURCE]);
    uint64_t has = pb_read_varint(&f[FIELD_TRAITS]);
    if (!record_set_traits(row, c->signal, pb_read_varint(&f[FIELD_TRAITS])) || row->time_ns <= 0)
        pb_break(&f[FIELD_TRAITS]);
    row->flags = (uint32_t)pb_read_varint(&f[FIELD_TRAITS]);
    get_attributes(c, pb_read_varint(&f[FIELD_TRAITS]));

    if (!(has & SAME_TRACE)) record_read_id(&f[FIELD_TRACE], has & HAS_TRACE, &row->trace, sizeof row->trace);
    record_read_id(&f[FIELD_SPANS], has & HAS_SPAN, &row->span, sizeof row->span);
    row->text = get_text(c, &c->texts, LIST_TEXTS);
    row->extra = get_text(c, &c->extras, LIST_EXTRAS);
    switch (c->signal) {
    case SIGNAL_SPANS:
        record_read_id(&f[FIELD_SPANS], has & HAS_PARENT, &row->parent, sizeof row->parent);
        row->entry = get_text(c, &c->texts, LIST_TEXTS);
        row->duration_ns = nanos_read(&f[FIELD_SECOND_TIME]);
        break;
    case SIGNAL_LOGS:
        row->severity_text = get_text(c, &c->texts, LIST_TEXTS);
        row->event_name = get_text(c, &c->texts, LIST_TEXTS);
        row->observed_ns = 0;
        if (has & HAS_OBSERVED) row->observed_ns = wrapping_add(row->time_ns, nanos_read(&f[FIELD_SECOND_TIME]));
        break;
    case SIGNAL_METRICS: UNREACHABLE();
    }
    c->count++;
    return is_sound(c);
}

bool record_cursor_ok(const record_cursor *c, error *err) {
    if (!is_sound(c)) return blob_malformed(err);
    return true;
}
