#include "base/table.h"

#include <stdlib.h>
#include <sys/auxv.h>

#include "base/hash.h"

/* In the arena an entry is its value, then the length of its key, then the key. */
struct table_slot {
    uint64_t hash;
    void *value;
};

/* Senders choose the keys, so they must not be able to predict the slots. */
static uint64_t seed;

__attribute__((constructor)) static void choose_seed(void) {
    memcpy(&seed, (const void *)getauxval(AT_RANDOM), sizeof seed); /* NOLINT(performance-no-int-to-ptr) */
}

void table_init(table *t, size_t value_size, account *memory) {
    *t = (table){
        .value_size = (value_size + 7) & ~(size_t)7, .memory = {.account = memory}, .entries = {.account = memory}};
}

void table_free(table *t) {
    account *memory = t->memory.account;
    account_free(memory, t->slots, t->slot_count * sizeof *t->slots);
    buffer_free(&t->entries);
    arena_free(&t->memory);
    table_init(t, t->value_size, memory);
}

static struct table_slot *probe(const table *t, slice key, uint64_t hash) {
    for (size_t i = hash;; i++) { /* This ends, since at least half of the slots are free. */
        struct table_slot *slot = &t->slots[i & (t->slot_count - 1)];
        if (!slot->value || (slot->hash == hash && slice_equal(table_key(t, slot->value), key))) return slot;
    }
}

static bool grow(table *t) {
    size_t count = MAX(t->slot_count * 2, 16);
    struct table_slot *slots = account_realloc(t->memory.account, NULL, 0, count * sizeof *slots);
    if (!slots) return false;
    memset(slots, 0, count * sizeof *slots);
    for (size_t old = 0; old < t->slot_count; old++) {
        if (!t->slots[old].value) continue;
        size_t i = t->slots[old].hash & (count - 1);
        while (slots[i].value) i = (i + 1) & (count - 1);
        slots[i] = t->slots[old];
    }
    account_free(t->memory.account, t->slots, t->slot_count * sizeof *slots);
    t->slots = slots;
    t->slot_count = count;
    return true;
}

void *table_find(const table *t, slice key) {
    return t->slot_count ? probe(t, key, hash_seeded(key, seed))->value : NULL;
}

void *table_upsert(table *t, slice key, bool *added) {
    if (added) *added = false;
    if (t->slot_count == 0 && !grow(t)) return NULL;
    uint64_t hash = hash_seeded(key, seed);
    struct table_slot *slot = probe(t, key, hash);
    if (slot->value) return slot->value;
    if (table_count(t) * 2 >= t->slot_count) {
        if (!grow(t)) return NULL;
        slot = probe(t, key, hash);
    }

    char *value = arena_alloc(&t->memory, t->value_size + sizeof key.len + key.len);
    t->entries.failed = false; /* A table can outlast a shortage, and the push that failed changed nothing. */
    if (!value || !BUFFER_PUSH(&t->entries, value)) return NULL;
    memset(value, 0, t->value_size);
    memcpy(value + t->value_size, &key.len, sizeof key.len);
    if (key.len) memcpy(value + t->value_size + sizeof key.len, key.ptr, key.len);
    *slot = (struct table_slot){hash, value};
    if (added) *added = true;
    return value;
}

void table_sort(table *t, int (*compare)(const void *, const void *)) {
    buffer_sort(&t->entries, sizeof(void *), compare);
}
