/* keys.h: counts the uses of a segment's attribute keys, lists the keys in its summary, and gives the most used ones a
 * column for each type of their values. */
#pragma once

#include "store/segment/write/summary_writer.h"

#define KEY_CACHE_BITS 11
/* The size of an array that has an item for each value_type. */
#define KEY_VALUE_TYPES 8
_Static_assert(VALUE_BYTES == KEY_VALUE_TYPES - 1, "the arrays cover every type");

typedef struct {
    uint32_t uses[KEY_VALUE_TYPES];  /* The caller counts the key's values of each type here. */
    uint8_t column[KEY_VALUE_TYPES]; /* The place of each type's column in the table, or 0 for the overflow column. */
    uint8_t dimension;               /* The key's number among the dimensions, from 1, or 0 if it is not one. */
} key_plan;

typedef struct {
    table plans;       /* A key_plan for each listed key. */
    key_plan unlisted; /* Stands for all keys that are too many or too long to list. */
    bool has_unlisted;
    bool failed; /* Memory has run out. */
    struct {
        const attribute_key *key;
        key_plan *plan;
    } cache[1 << KEY_CACHE_BITS];
} key_planner;

void keys_init(key_planner *k);
void keys_free(key_planner *k);

/* Returns the key's plan, and lists the key if it is new. It never returns NULL: a lack of memory sets `failed`. */
key_plan *keys_find(key_planner *k, slice name);

/* Does the same faster, for a key that stays at its address. */
static inline key_plan *keys_plan(key_planner *k, const attribute_key *key) {
    size_t slot = hash_pointer_slot(key, KEY_CACHE_BITS);
    if (UNLIKELY(k->cache[slot].key != key)) {
        k->cache[slot].key = key;
        k->cache[slot].plan = keys_find(k, key->name);
    }
    return k->cache[slot].plan;
}

/* Lists the keys in the summary, and returns whether any has values in the overflow column. */
bool keys_list(const key_planner *k, summary_writer *to);

/* Call this once the uses are counted. It chooses the attributes' columns, adds the overflow column to `columns` if it
 * is needed, defines all the fields of `rows`, and calls keys_list. */
bool keys_choose_columns(key_planner *k, column_set *columns, parquet_table *rows, summary_writer *to, error *err);
