/* fields.h: the keys and values of one line. The members of a nested object become keys with dots, such as req.method,
 * so that each can have a column and an index of its own. */
#pragma once

#include "base/arena.h"
#include "codec/lines/known_keys.h"
#include "model/value.h"

typedef struct {
    slice key;
    value value;
    slice text; /* The text of a string, or a number as it was written. */
    key_meaning meaning;
    bool taken; /* It has become a part of the record, and so is no attribute. */
} line_field;

/* A zeroed list is empty. It borrows whatever it is given, until it is cleared. */
typedef struct {
    buffer items; /* An array of line_field. */
    arena memory;
    buffer scratch, nested;
    uint64_t key_bits; /* A Bloom filter of the keys, since most that are sought are not there. */
    bool is_cut;       /* Some fields were left out, as when there are more than LINE_FIELDS_MAX. */
    bool is_wide;      /* An object had too many members to be flattened, so no later one is. */
    bool failed;       /* Memory ran out, so the list may be incomplete. */
} field_list;

static inline size_t fields_count(const field_list *l) { return BUFFER_COUNT(&l->items, line_field); }
static inline line_field *fields_at(const field_list *l, size_t i) { return &BUFFER_ITEMS(&l->items, line_field)[i]; }

/* Returns an empty list that charges its memory to an account. */
field_list fields_charging(account *memory);
void fields_clear(field_list *l);
void fields_free(field_list *l);
/* Forgets all but the first `count`. */
void fields_truncate(field_list *l, size_t count);

typedef enum {
    FIELDS_WHOLE,
    FIELDS_START, /* The object was cut for its length or nests too deeply. Its members up to that place were added. */
    FIELDS_NONE,  /* It is malformed, and nothing was added. */
} fields_outcome;

/* Adds the members of a JSON object. Python's NaN and Infinity count as JSON, and become strings. `err` says why an
 * object was not read whole. */
fields_outcome fields_add_json(field_list *l, slice object, error *err);
/* Adds pairs such as `key=value key="a value"`. The text must have two or more, and nothing else. It adds nothing if it
 * fails. */
bool fields_add_logfmt(field_list *l, slice text);
/* Adds a canonical value. A map gives a field for each member. */
void fields_add_value(field_list *l, slice key, value v);
/* Adds the members of a canonical map, without a prefix to their keys. */
void fields_add_members(field_list *l, value map);
/* Adds a string, unless it is empty. This is for the few fields that a format implies, and so has no bound. */
void fields_add_text(field_list *l, slice key, slice text);
/* Works like fields_add_text, but the field is an integer if the text spells one. */
void fields_add_number(field_list *l, slice key, slice text);

/* Changes a field's key, and with it its meaning. */
void fields_rename(field_list *l, line_field *f, slice key);

static inline uint64_t fields_key_bit(slice key) {
    return key.len ? UINT64_C(1) << (key.len * 11 + (uint8_t)key.ptr[0]) % 64 : 1;
}

/* Returns the first field with this key that has not been taken, or NULL. */
static inline line_field *fields_find(const field_list *l, slice key) {
    if (!(l->key_bits & fields_key_bit(key))) return NULL;
    for (line_field *f = fields_at(l, 0), *end = f + fields_count(l); f < end; f++) {
        if (slice_equal(f->key, key) && !f->taken) return f;
    }
    return NULL;
}

/* Returns a copy that lives until the list is cleared. */
slice fields_keep(field_list *l, slice text);
/* Returns such a copy of what is in `scratch`. */
slice fields_keep_scratch(field_list *l);
/* Returns a number as text that lives until the list is cleared. Any other value gives an empty text. */
slice fields_spell_number(field_list *l, value v);
