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

void key_set_add_name(key_set *s, slice key, key_type type, bool is_member, double count) {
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
            key_set_add_name(s, key, type, true, count);
        }
    }
}

void key_set_add(key_set *s, slice key, value v, key_type type, double count) {
    if (key.len > SUGGESTION_MAX_BYTES) return;
    key_set_add_name(s, key, type, false, count);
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

void value_texts_init(value_texts *t, account *memory) {
    *t = (value_texts){.list.account = memory, .bytes.account = memory};
}

void value_texts_free(value_texts *t) {
    buffer_free(&t->list);
    buffer_free(&t->bytes);
}

static bool has_text(value v) {
    if (v.type == VALUE_EMPTY || v.type == VALUE_ARRAY || v.type == VALUE_MAP) return false;
    return !value_has_data(v) || v.size <= SUGGESTION_MAX_BYTES;
}

/* Appends the texts to `bytes`, and to `list` a slice for each that has only its length, since the bytes may move. */
static void write_items(value_texts *t, value array, unsigned depth) {
    value_walk items = value_walk_inside(array);
    for (value item; depth < LIMIT_VALUE_DEPTH && value_next_item(&items, &item);) {
        if (item.type == VALUE_ARRAY) write_items(t, item, depth + 1);
        if (!has_text(item)) continue;
        size_t start = t->bytes.len;
        value_write_text(&t->bytes, item);
        slice text = {.len = t->bytes.len - start};
        BUFFER_PUSH(&t->list, text);
    }
}

static int by_text(const void *a, const void *b) { return slice_compare(*(const slice *)a, *(const slice *)b); }

static bool list_items(value_texts *t, value array) {
    buffer_clear(&t->list);
    write_items(t, array, 0);
    if (t->list.failed || t->bytes.failed) return false;
    slice *items = BUFFER_ITEMS(&t->list, slice), rest = buffer_slice(&t->bytes);
    size_t count = BUFFER_COUNT(&t->list, slice);
    for (size_t i = 0; i < count; i++) {
        items[i].ptr = rest.ptr;
        rest = slice_tail(rest, items[i].len);
    }
    buffer_sort(&t->list, sizeof(slice), by_text);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !slice_equal(items[i], items[t->count - 1])) items[t->count++] = items[i];
    }
    t->items = items;
    return true;
}

bool value_texts_of(value_texts *t, value v) {
    t->count = 0;
    buffer_clear(&t->bytes);
    if (v.type == VALUE_ARRAY) return list_items(t, v);
    if (!has_text(v)) return true;
    if (v.type != VALUE_STRING) value_write_text(&t->bytes, v);
    t->only = v.type == VALUE_STRING ? value_data(v) : buffer_slice(&t->bytes);
    t->items = &t->only;
    t->count = 1;
    return !t->bytes.failed;
}

bool value_text_holds(slice text, slice folded, buffer *scratch) {
    if (folded.len == 0) return true;
    buffer_clear(scratch);
    words_fold(scratch, text);
    return slice_contains(buffer_slice(scratch), folded);
}

int value_row_compare(const void *left, const void *right) {
    const value_row *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : slice_compare(a->text, b->text);
}

void value_set_init(value_set *s, query *q, slice contains) {
    *s = (value_set){.query = q, .sought.account = q->memory, .folded.account = q->memory};
    table_init(&s->values, sizeof(value_row), q->memory);
    value_texts_init(&s->texts, q->memory);
    words_fold(&s->sought, contains);
}

void value_set_free(value_set *s) {
    table_free(&s->values);
    value_texts_free(&s->texts);
    buffer_free(&s->sought);
    buffer_free(&s->folded);
}

void value_set_add(value_set *s, value v, double count) {
    s->failed |= !value_texts_of(&s->texts, v);
    for (size_t i = 0; !s->failed && i < s->texts.count; i++) {
        if (!value_text_holds(s->texts.items[i], buffer_slice(&s->sought), &s->folded)) continue;
        value_row *row = table_upsert(&s->values, s->texts.items[i], NULL);
        s->failed |= !row;
        if (row) *row = (value_row){.text = table_key(&s->values, row), .count = row->count + count};
    }
}

static int commonest_value_first(const void *left, const void *right) {
    return value_row_compare(*(value_row *const *)left, *(value_row *const *)right);
}

bool value_set_list(value_set *s, size_t limit, value_list *out, error *err) {
    arena *results = &s->query->results;
    size_t count = MIN(table_count(&s->values), limit);
    *out = (value_list){
        .rows = ARENA_ARRAY(results, value_row, count), .count = count, .more = table_count(&s->values) > limit};
    if (!out->rows || s->failed || s->sought.failed || s->folded.failed) return query_no_memory(s->query, err);
    table_sort(&s->values, commonest_value_first);
    for (size_t i = 0; i < count; i++) {
        out->rows[i] = *(value_row *)table_at(&s->values, i);
        if (!arena_keep(results, &out->rows[i].text)) return query_no_memory(s->query, err);
    }
    return true;
}
