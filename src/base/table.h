/* table.h: a hash table from bytes to values of one size, which remembers the order of insertion.
 *
 * Keys are copied. Values start as zeros and never move. Nothing can be removed. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

typedef struct {
    size_t value_size;
    arena memory;   /* Holds the keys and values. Owners may add whatever should live as long as the table. */
    buffer entries; /* A pointer to each value. */
    struct table_slot *slots;
    size_t slot_count;
} table;

void table_init(table *t, size_t value_size, account *memory);
void table_free(table *t);

/* Returns the value of a key, or NULL if the table lacks it. */
void *table_find(const table *t, slice key);
/* Returns the value of a key, which it adds if it is new, or NULL if there is no memory. Unless `added` is NULL, it is
 * set to whether the key was new. */
void *table_upsert(table *t, slice key, bool *added);

static inline size_t table_count(const table *t) { return BUFFER_COUNT(&t->entries, void *); }
/* Returns a value by its place in the order of insertion. */
static inline void *table_at(const table *t, size_t index) { return BUFFER_ITEMS(&t->entries, void *)[index]; }

/* Returns the key of a value that the table holds. */
static inline slice table_key(const table *t, const void *held) {
    const size_t *length = (const void *)((const char *)held + t->value_size);
    return (slice){(const char *)(length + 1), *length};
}

/* Changes the order that table_at sees. `compare` gets pointers to pointers to values. */
void table_sort(table *t, int (*compare)(const void *, const void *));
