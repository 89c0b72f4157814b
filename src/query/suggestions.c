#include "query/suggestions.h"

#include <stdlib.h>

#include "model/filter/key.h"
#include "model/limits.h"
#include "model/words.h"

/* Maps that have ids for keys would fill any memory. Once so many keys are known, no new member is counted. */
#define MEMBERS_COUNTED_MAX (16 * SUGGESTED_KEYS_MAX)

/* ---- Keys ---- */

void key_set_init(key_set *s, query *q, filter_subject subject) {
    *s = (key_set){.query = q, .subject = subject, .scratch.account = q->memory};
    table_init(&s->keys, sizeof(key_row), q->memory);
}

void key_set_free(key_set *s) {
    table_free(&s->keys);
    buffer_free(&s->scratch);
}

static void add_key(key_set *s, slice key, key_type type, bool is_member, double count) {
    bool added;
    key_row *row = table_upsert(&s->keys, key_current_name(key), &added);
    s->failed |= !row;
    if (!row) return;
    if (added) *row = (key_row){.type = type, .is_member = is_member};
    /* A key with two names is listed once: by its current one, unless all rows have the former. */
    slice current = table_key(&s->keys, row);
    if (slice_equal(key, current)) {
        row->written = current;
    } else if (added) {
        row->written = key;
        s->failed |= !arena_keep(&s->keys.memory, &row->written);
    }
    if (type == KEY_IS_ATTRIBUTE) row->type = KEY_IS_ATTRIBUTE;
    row->is_member &= is_member;
    row->count += count;
}

/* Adds the members of a map. The scratch buffer must hold the map's own key, and does so again afterwards. */
static void add_members(key_set *s, value map, key_type type, double count, unsigned depth) {
    size_t length = s->scratch.len;
    value_walk members = value_walk_inside(map);
    slice name;
    for (value v; depth < LIMIT_VALUE_DEPTH && value_next_pair(&members, &name, &v); s->scratch.len = length) {
        if (length + 1 + name.len > SUGGESTION_MAX_BYTES) continue;
        buffer_byte(&s->scratch, '.');
        buffer_append(&s->scratch, name);
        slice key = buffer_slice(&s->scratch);
        if (v.type == VALUE_MAP) {
            add_members(s, v, type, count, depth + 1);
        } else if (table_count(&s->keys) < MEMBERS_COUNTED_MAX || table_find(&s->keys, key)) {
            add_key(s, key, type, true, count);
        }
    }
}

void key_set_add(key_set *s, slice key, value v, key_type type, double count) {
    if (key.len > SUGGESTION_MAX_BYTES) return;
    add_key(s, key, type, false, count);
    if (v.type != VALUE_MAP) return;
    buffer_clear(&s->scratch);
    buffer_append(&s->scratch, key);
    add_members(s, v, type, count, 0);
    s->failed |= s->scratch.failed;
}

void key_set_add_pairs(key_set *s, value_walk pairs, key_type type, double count) {
    slice key;
    for (value v; value_next_pair(&pairs, &key, &v);) key_set_add(s, key, v, type, count);
}

static int by_name(const void *a, const void *b) {
    return slice_compare(((const key_row *)a)->written, ((const key_row *)b)->written);
}

static int commonest_key_first(const void *left, const void *right) {
    const key_row *a = *(key_row *const *)left, *b = *(key_row *const *)right;
    if (a->is_member != b->is_member) return COMPARE(a->is_member, b->is_member); /* Members crowd out no attribute. */
    return a->count != b->count ? COMPARE(b->count, a->count) : by_name(a, b);
}

bool key_set_list(key_set *s, key_row **rows, size_t *count, error *err) {
    arena *results = &s->query->results;
    slice fields[FILTER_FIELDS_MAX];
    size_t field_count = filter_list_fields(s->subject, fields);
    size_t key_count = MIN(table_count(&s->keys), SUGGESTED_KEYS_MAX);
    *count = field_count + key_count;
    *rows = ARENA_ARRAY(results, key_row, *count);
    if (!*rows || s->failed) return query_no_memory(s->query, err);
    for (size_t i = 0; i < field_count; i++) (*rows)[i] = (key_row){.written = fields[i], .type = KEY_IS_FIELD};

    key_row *keys = *rows + field_count;
    table_sort(&s->keys, commonest_key_first);
    for (size_t i = 0; i < key_count; i++) keys[i] = *(key_row *)table_at(&s->keys, i);
    qsort(keys, key_count, sizeof *keys, by_name);
    for (key_row *key = keys; key < keys + key_count; key++) {
        buffer_clear(&s->scratch);
        filter_write_key(&s->scratch, key->written, s->subject);
        key->written = buffer_slice(&s->scratch);
        if (s->scratch.failed || !arena_keep(results, &key->written)) return query_no_memory(s->query, err);
    }
    return true;
}

/* ---- Values ---- */

void value_set_init(value_set *s, query *q, slice contains) {
    *s = (value_set){.query = q};
    s->sought.account = s->text.account = s->folded.account = q->memory;
    table_init(&s->values, sizeof(value_row), q->memory);
    words_fold(&s->sought, contains);
}

void value_set_free(value_set *s) {
    table_free(&s->values);
    buffer_free(&s->sought);
    buffer_free(&s->text);
    buffer_free(&s->folded);
}

static bool is_sought(value_set *s, slice text) {
    if (s->sought.len == 0) return true;
    buffer_clear(&s->folded);
    words_fold(&s->folded, text);
    return slice_contains(buffer_slice(&s->folded), buffer_slice(&s->sought));
}

static void add_scalar(value_set *s, value v, double count) {
    if (v.type == VALUE_EMPTY || v.type == VALUE_ARRAY || v.type == VALUE_MAP) return;
    if (value_has_data(v) && v.size > SUGGESTION_MAX_BYTES) return;
    buffer_clear(&s->text);
    value_write_text(&s->text, v);
    if (!is_sought(s, buffer_slice(&s->text))) return;
    value_row *row = table_upsert(&s->values, buffer_slice(&s->text), NULL);
    s->failed |= !row;
    if (row) *row = (value_row){.text = table_key(&s->values, row), .count = row->count + count};
}

/* Whether one of the array's first `items` items is the same scalar as `v`. */
static bool is_among_first(value array, size_t items, value v) {
    value_walk walk = value_walk_inside(array);
    for (value item; items-- && value_next_item(&walk, &item);) {
        if (item.type != v.type) continue;
        if (value_has_data(v) ? slice_equal(value_data(item), value_data(v)) : item.integer == v.integer) return true;
    }
    return false;
}

void value_set_add(value_set *s, value v, double count) {
    enum { ITEMS_MAX = 64 };
    add_scalar(s, v, count);
    if (v.type != VALUE_ARRAY) return;
    value_walk walk = value_walk_inside(v);
    value item;
    for (size_t i = 0; i < ITEMS_MAX && value_next_item(&walk, &item); i++) {
        if (!is_among_first(v, i, item)) add_scalar(s, item, count);
    }
}

static int commonest_value_first(const void *left, const void *right) {
    const value_row *a = *(value_row *const *)left, *b = *(value_row *const *)right;
    return a->count != b->count ? COMPARE(b->count, a->count) : slice_compare(a->text, b->text);
}

bool value_set_list(value_set *s, size_t limit, value_list *out, error *err) {
    arena *results = &s->query->results;
    size_t count = MIN(table_count(&s->values), limit);
    *out = (value_list){
        .rows = ARENA_ARRAY(results, value_row, count), .count = count, .more = table_count(&s->values) > limit};
    if (!out->rows || s->failed || s->sought.failed || s->text.failed || s->folded.failed)
        return query_no_memory(s->query, err);
    table_sort(&s->values, commonest_value_first);
    for (size_t i = 0; i < count; i++) {
        out->rows[i] = *(value_row *)table_at(&s->values, i);
        if (!arena_keep(results, &out->rows[i].text)) return query_no_memory(s->query, err);
    }
    return true;
}
