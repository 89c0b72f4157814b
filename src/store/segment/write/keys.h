/* keys.h: counts a segment's attribute keys, and gives the most used ones a column for each type. */
#pragma once

#include "base/table.h"
#include "store/segment/columns.h"

#define KEY_CACHE_BITS 11

typedef struct {
    uint32_t uses[VALUE_BYTES + 1];  /* By type. */
    uint8_t column[VALUE_BYTES + 1]; /* By type: its place in the table, or 0 for the overflow column. */
    uint8_t split;                   /* Its number among the splits, from 1; or 0. */
} key_plan;

typedef struct {
    table plans;
    key_plan unlisted; /* Stands for the keys past the limit. */
    bool has_unlisted, failed;
    struct {
        const attribute_key *key;
        key_plan *plan;
    } cache[1 << KEY_CACHE_BITS];
} key_planner;

void keys_init(key_planner *k);
void keys_free(key_planner *k);

/* Lists the key if it is new. Never NULL; a lack of memory sets `failed`. */
key_plan *keys_find(key_planner *k, slice name);

static inline key_plan *keys_plan(key_planner *k, const attribute_key *key) {
    size_t slot = hash_pointer_slot(key, KEY_CACHE_BITS);
    if (UNLIKELY(k->cache[slot].key != key)) {
        k->cache[slot].key = key;
        k->cache[slot].plan = keys_find(k, key->name);
    }
    return k->cache[slot].plan;
}

/* Lists the keys in the summary's root, and returns whether any is in the overflow column. */
bool keys_list(const key_planner *k, buffer *root);

/* Once the uses are counted: adds COLUMN_OVERFLOW to `columns` if it is needed, defines the table's columns, and
 * lists the keys in the summary's root. */
bool keys_choose(key_planner *k, column_set *columns, parquet_table *rows, buffer *root, error *err);
