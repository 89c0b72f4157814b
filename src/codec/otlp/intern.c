#include "codec/otlp/intern.h"

#include "codec/otlp/canonical.h"
#include "model/conventions.h"
#include "model/limits.h"

/* The same bytes mean different things as text and as an attribute. A field of a log's body has no wire bytes, and is
 * looked up by its key and value. */
typedef enum { INTERN_TEXT, INTERN_ATTRIBUTE, INTERN_FIELD } intern_domain;

typedef struct {
    attribute_key key;
    size_t number; /* In the dictionary's `key_uses`. */
    bool names_part;
} interned_key;

/* Where a key was last used. This is kept apart from the key itself, which other threads read. */
typedef struct {
    uint64_t record; /* The number of the last record that had the key, or 0. */
    size_t place;    /* The key's position among that record's attributes. */
} key_use;

/* Where a lookup that missed has ended. */
typedef struct {
    dictionary_slot *slot;
    uint32_t check;
    bool repeated; /* Whether it was seen a short while ago, and so is worth sharing. */
} lookup;

/* A request may not count on all of the rows' memory, since others wait behind it. */
#define REQUEST_SHARE_PERCENT 75
/* A map is kept as text and as it came, and a stack in its body and as an attribute. */
#define COPIES_OF_BODY 2
/* Beside its value's bytes, a field takes an attribute and a pointer to that. */
#define FIELD_BYTES (sizeof(attribute) + sizeof(attribute *) + sizeof(uint64_t))
/* Beside two copies of its name, a key takes this in the dictionary, whose arrays may be half empty. */
#define KEY_BYTES 200
/* Some programs write ids as keys. They must leave memory for the fields of the others in the request. */
#define SCOPE_KEYS_MAX 65536

static size_t memory_for_fields(const decoder *d, size_t request_bytes) {
    const budget *rows = d->options->row_memory;
    if (!rows) return SIZE_MAX;
    size_t share = (rows->limit - rows->reserved) / 100 * REQUEST_SHARE_PERCENT;
    size_t needed = d->rows->memory.size + COPIES_OF_BODY * request_bytes;
    return share - MIN(share, needed);
}

void intern_start_scope(decoder *d) { d->optional_keys_left = SCOPE_KEYS_MAX; }

bool intern_init(decoder *d, size_t request_bytes) {
    d->first_record = ++d->known->records;
    d->optional_bytes_left = memory_for_fields(d, request_bytes);
    buffer *recent = &d->known->recent;
    if (recent->len == 0 && buffer_extend(recent, sizeof(dictionary_recent))) memset(recent->data, 0, recent->len);
    if (recent->failed) return decoder_no_pool_memory(d);
    return true;
}

static inline uint32_t check_of(uint64_t hash, intern_domain domain) {
    return (uint32_t)(hash >> 32) << 3 | domain << 1 | 1;
}

static inline dictionary_slot *pair_of(const decoder *d, uint64_t hash) {
    dictionary_recent *recent = BUFFER_ITEMS(&d->known->recent, dictionary_recent);
    return recent->shared[hash % COUNT(recent->shared)];
}

/* The slot that may have what is sought, or NULL. */
static inline const dictionary_slot *probe(const decoder *d, uint64_t hash, intern_domain domain) {
    uint32_t check = check_of(hash, domain);
    const dictionary_slot *pair = pair_of(d, hash), *slot = &pair[pair[1].check == check];
    return LIKELY(slot->check == check && slot->item) ? slot : NULL;
}

static inline lookup record_miss(decoder *d, uint64_t hash, intern_domain domain) {
    dictionary_recent *recent = BUFFER_ITEMS(&d->known->recent, dictionary_recent);
    uint32_t check = check_of(hash, domain), *seen_once = &recent->seen_once[hash % COUNT(recent->seen_once)];
    lookup missed = {.slot = pair_of(d, hash), .check = check, .repeated = *seen_once == check};
    *seen_once = check;
    return missed;
}

static inline const void *look_up(decoder *d, slice wire, intern_domain domain, lookup *out) {
    uint64_t hash = hash_bytes(wire);
    const dictionary_slot *slot = probe(d, hash, domain);
    if (LIKELY(slot && slice_equal((slice){slot->wire, slot->size}, wire))) return slot->item;
    *out = record_miss(d, hash, domain);
    return NULL;
}

static arena *memory_for(decoder *d, const lookup *missed) {
    return missed->repeated ? &d->known->pool->memory : &d->rows->memory;
}

/* Puts an item into the cache. `wire` must be in the pool. The older of the two slots is forgotten. */
static void share(const lookup *missed, slice wire, const void *item) {
    missed->slot[1] = missed->slot[0];
    missed->slot[0] =
        (dictionary_slot){.wire = wire.ptr, .size = (uint32_t)wire.len, .check = missed->check, .item = item};
}

/* A slice with its bytes right behind it, so that one cache miss brings both. */
static bool copy_text(decoder *d, arena *memory, slice text, const slice **out) {
    slice *copy = arena_alloc(memory, sizeof *copy + text.len);
    if (!copy) return account_fail(memory->account, d->err);
    *copy = (slice){(const char *)(copy + 1), text.len};
    if (text.len) memcpy(copy + 1, text.ptr, text.len);
    *out = copy;
    return true;
}

__attribute__((always_inline)) static inline bool find_text(decoder *d, slice text, bool is_valid, const slice **out) {
    lookup missed = {0};
    *out = look_up(d, text, INTERN_TEXT, &missed);
    if (*out) return true;
    if (!is_valid && !canonical_repair(d, &text)) return false;
    if (!copy_text(d, memory_for(d, &missed), text, out)) return false;
    if (missed.repeated) share(&missed, **out, *out);
    return true;
}

bool intern_text(decoder *d, slice text, const slice **out) { return find_text(d, text, false, out); }
bool intern_valid_text(decoder *d, slice text, const slice **out) { return find_text(d, text, true, out); }

bool intern_encoded(decoder *d, const slice **out) {
    if (d->encoded.failed) return decoder_no_scratch(d);
    slice encoded = buffer_slice(&d->encoded);
    buffer_clear(&d->encoded);
    if (encoded.len == 0) return true;
    return copy_text(d, &d->rows->memory, encoded, out);
}

static bool intern_key(decoder *d, slice name, const attribute_key **out) {
    dictionary *known = d->known;
    interned_key **place = table_upsert(&known->keys, name, NULL);
    if (!place) return decoder_no_pool_memory(d);
    if (!*place) {
        key_use unused = {0};
        *place = ARENA_NEW(&known->pool->memory, interned_key);
        if (!*place || !arena_keep(&known->pool->memory, &name) || !BUFFER_PUSH(&known->key_uses, unused))
            return decoder_no_pool_memory(d);
        **place = (interned_key){.key = {name, (uint8_t)convention_of_key(name)},
                                 .number = table_count(&known->keys) - 1,
                                 .names_part = known_keys_look_up(name).part != PART_NONE};
    }
    *out = &(*place)->key;
    return true;
}

bool intern_key_names_part(const attribute_key *key) { return CONTAINER_OF(key, interned_key, key)->names_part; }

/* A string must be valid UTF-8. `message` is what the attribute is looked up by, if anything. */
__attribute__((always_inline)) static inline bool
copy_pair(decoder *d, const attribute_key *key, value v, slice message, const lookup *missed, const attribute **out) {
    attribute read = {key, v};
    slice data = value_has_data(read.value) ? value_data(read.value) : SLICE("");
    size_t mark = d->encoded.len;
    if (read.value.type == VALUE_ARRAY || read.value.type == VALUE_MAP) {
        if (!canonical_contents(d, read.value)) return false;
        if (d->encoded.failed) return decoder_no_scratch(d);
        data = slice_tail(buffer_slice(&d->encoded), mark);
    }
    arena *memory = memory_for(d, missed);
    attribute *copy = arena_alloc(memory, sizeof *copy + data.len);
    if (!copy || (missed->repeated && !arena_keep(memory, &message))) return account_fail(memory->account, d->err);
    *copy = read;
    if (value_has_data(read.value))
        copy->value = value_of_data(read.value.type, (slice){memcpy(copy + 1, data.ptr, data.len), data.len});
    if (missed->repeated) share(missed, message, copy);
    d->encoded.len = mark;
    *out = copy;
    return true;
}

static bool copy_attribute(decoder *d, slice message, const lookup *missed, const attribute **out) {
    slice name;
    value v;
    const attribute_key *key;
    return canonical_read_pair(d, message, &name, &v) && intern_key(d, name, &key) &&
           copy_pair(d, key, v, message, missed, out);
}

__attribute__((always_inline)) static inline bool find_attribute(decoder *d, slice message, const attribute **out) {
    lookup missed = {0};
    *out = look_up(d, message, INTERN_ATTRIBUTE, &missed);
    if (*out) return true;
    return copy_attribute(d, message, &missed, out);
}

static inline key_use *use_of_key(decoder *d, const attribute_key *key) {
    return &BUFFER_ITEMS(&d->known->key_uses, key_use)[CONTAINER_OF(key, interned_key, key)->number];
}

__attribute__((always_inline)) static inline bool add_attribute(decoder *d, const attribute *added) {
    key_use *use = use_of_key(d, added->key);
    if (UNLIKELY(use->record == d->known->records)) { /* A key that comes twice: the last wins. */
        BUFFER_ITEMS(&d->attributes, const attribute *)[use->place] = added;
        return true;
    }
    *use = (key_use){d->known->records, BUFFER_COUNT(&d->attributes, const attribute *)};
    if (UNLIKELY(use->place == LIMIT_ATTRIBUTES))
        return error_fail(d->err, ERR_LIMIT, "more than %d attributes on one record", LIMIT_ATTRIBUTES);
    if (!BUFFER_PUSH(&d->attributes, added)) return decoder_no_scratch(d);
    return true;
}

bool intern_attribute(decoder *d, slice message) {
    const attribute *added;
    return find_attribute(d, message, &added) && add_attribute(d, added);
}

bool intern_has_seen_key(decoder *d, slice name) {
    interned_key **known = table_find(&d->known->keys, name);
    return known && use_of_key(d, &(*known)->key)->record >= d->first_record;
}

/* Fields */

static inline dictionary_key_slot *slot_of_key(const decoder *d, packed_text name, size_t length) {
    dictionary_recent *recent = BUFFER_ITEMS(&d->known->recent, dictionary_recent);
    return &recent->field_keys[packed_hash(name, length) % COUNT(recent->field_keys)];
}

/* Returns NULL unless the key was sought a short while ago. */
static inline const attribute_key *recent_key(const decoder *d, slice name) {
    packed_text sought = packed_of(name);
    const dictionary_key_slot *slot = slot_of_key(d, sought, name.len);
    bool is_found = packed_equal(slot->name, sought) && slot->key && slot->key->name.len == name.len &&
                    (name.len <= PACKED_MAX_BYTES || slice_equal(slot->key->name, name));
    return is_found ? slot->key : NULL;
}

/* `*out` is NULL if the key is new to the request, and the request's allowance for optional fields is used up. */
__attribute__((noinline)) static bool admit_key(decoder *d, slice name, bool is_optional, const attribute_key **out) {
    if (!canonical_repair(d, &name)) return false;
    interned_key **known = table_find(&d->known->keys, name);
    *out = known ? &(*known)->key : NULL;
    if (is_optional && (!*out || use_of_key(d, *out)->record < d->first_record)) {
        size_t size = KEY_BYTES + 2 * name.len;
        *out = NULL;
        if (d->optional_keys_left == 0 || size > d->optional_bytes_left) return true;
        d->optional_keys_left--;
        d->optional_bytes_left -= size;
    }
    if (!*out && !intern_key(d, name, out)) return false;
    *slot_of_key(d, packed_of(name), name.len) = (dictionary_key_slot){packed_of(name), *out};
    return true;
}

__attribute__((noinline)) static bool copy_field(decoder *d, const attribute_key *key, value v, const lookup *missed,
                                                 const attribute **out) {
    slice text = value_string(v);
    return canonical_repair(d, &text) &&
           copy_pair(d, key, v.type == VALUE_STRING ? value_of_string(text) : v, SLICE(""), missed, out);
}

static inline bool is_same_value(value a, value b) {
    if (a.type != b.type || a.size != b.size) return false;
    if (!value_has_data(b)) return a.integer == b.integer;
    return b.size <= PACKED_MAX_BYTES ? packed_equal(packed_of(value_data(a)), packed_of((slice){b.data, a.size}))
                                      : slice_equal(value_data(a), value_data(b));
}

/* Returns a short value as it is, and a long one as its hash. */
static inline packed_text pack_value(value v) {
    if (!value_has_data(v)) return (packed_text){(uint64_t)v.integer};
    if (v.size <= PACKED_MAX_BYTES) return packed_of(value_data(v));
    return (packed_text){hash_bytes(value_data(v))};
}

static inline bool find_field(decoder *d, const attribute_key *key, value v, const attribute **out) {
    uint64_t hash = packed_hash(pack_value(v), CONTAINER_OF(key, interned_key, key)->number << 32 | v.size);
    const dictionary_slot *slot = probe(d, hash, INTERN_FIELD);
    *out = slot ? slot->item : NULL;
    if (*out && (*out)->key == key && is_same_value((*out)->value, v)) return true;
    lookup missed = record_miss(d, hash, INTERN_FIELD);
    /* A value that changes on becoming canonical is never found again, and must not fill the pool. */
    if (slot) missed.repeated = false;
    return copy_field(d, key, v, &missed, out);
}

bool intern_field(decoder *d, slice name, value v, size_t fixed_count, bool is_optional) {
    size_t size = is_optional ? FIELD_BYTES + v.size : 0;
    if (size > d->optional_bytes_left || BUFFER_COUNT(&d->attributes, const attribute *) == LIMIT_ATTRIBUTES)
        return true;
    const attribute_key *key = recent_key(d, name);
    if (UNLIKELY(!key || use_of_key(d, key)->record < d->first_record)) {
        if (!admit_key(d, name, is_optional, &key)) return false;
        if (!key) return true;
    }
    d->optional_bytes_left -= MIN(size, d->optional_bytes_left);
    const key_use *use = use_of_key(d, key);
    if (use->record == d->known->records && use->place < fixed_count) return true;
    const attribute *added;
    return find_field(d, key, v, &added) && add_attribute(d, added);
}

bool intern_attach_attributes(decoder *d, record *row) {
    size_t count = BUFFER_COUNT(&d->attributes, const attribute *);
    if (count == 0) return true;
    d->known->records++;
    const attribute **attributes = arena_alloc(&d->rows->memory, d->attributes.len);
    if (!attributes) return decoder_no_rows_memory(d);
    for (size_t i = 0; i < count; i++) attributes[i] = BUFFER_ITEMS(&d->attributes, const attribute *)[i];
    row->attributes = attributes;
    row->attribute_count = (uint16_t)count;
    buffer_clear(&d->attributes);
    return true;
}
