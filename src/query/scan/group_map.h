/* group_map.h: one thread's hash table from the keys of groups to their states, which are the partial results.
 *
 * It looks up many keys at a time, so that their cache misses overlap. group_table.h builds on it for more groups than
 * fit in memory, and for several workers. */
#pragma once

#include "base/arena.h"
#include "base/pb.h"

#define GROUP_TAG_BITS 24

/* Two keys are the same if their bytes and their tags are. The tag spares a caller the copying that it would take to
 * put a small number, such as a step's or a column's, in front of the bytes. */
typedef struct {
    const char *bytes;
    uint32_t size;
    uint32_t tag; /* It has at most GROUP_TAG_BITS bits. */
} group_key;

static inline group_key group_key_of(slice bytes, uint32_t tag) {
    return (group_key){.bytes = bytes.len ? bytes.ptr : "", .size = (uint32_t)bytes.len, .tag = tag};
}
static inline slice group_key_bytes(group_key key) { return (slice){key.bytes, key.size}; }

/* Does what memcpy does. The usual lengths of keys take no call, and no branch that tells them apart. */
static inline void group_key_copy(char *target, group_key key) {
    size_t size = key.size;
    if (size - 16 <= 32) {
        size_t last = size - 16, middle = MIN(last, 16);
        memcpy(target, key.bytes, 16);
        memcpy(target + middle, key.bytes + middle, 16);
        memcpy(target + last, key.bytes + last, 16);
    } else if (size - 4 < 12) {
        size_t last = size - 4, second = MIN(last, 4), third = MIN(last, 8);
        memcpy(target, key.bytes, 4);
        memcpy(target + second, key.bytes + second, 4);
        memcpy(target + third, key.bytes + third, 4);
        memcpy(target + last, key.bytes + last, 4);
    } else {
        memcpy(target, key.bytes, size);
    }
}

/* The hash differs from one process to the next, since senders choose the keys. */
uint64_t group_key_hash(group_key key);

/* A group's state follows its header, and the bytes of its key follow that. */
typedef struct {
    uint32_t key_size;
    uint32_t tag : GROUP_TAG_BITS;
    uint32_t hash_top : 32 - GROUP_TAG_BITS; /* The highest bits of the key's hash. */
} group_header;

typedef struct {
    size_t state_size;
    size_t count;
    buffer groups;                /* They are in the order in which they were added. */
    struct group_bucket *buckets; /* They start at a cache line within `bucket_memory`. */
    size_t bucket_count;
    void *bucket_memory;
    arena memory; /* This is for whatever the states point to. */
} group_map;

/* `state_size` is a multiple of 8. */
void group_map_init(group_map *m, size_t state_size, account *memory);
/* Both leave the map empty and ready for use. The first keeps most of its memory. */
void group_map_clear(group_map *m);
void group_map_free(group_map *m);

/* Returns how much memory the groups take, apart from the arena. */
size_t group_map_bytes(const group_map *m);

/* Gives the state of each key, which is all zeros if the group is new. They stay where they are until the next call. */
bool group_map_find(group_map *m, const group_key *keys, size_t count, void **states, error *err);

typedef struct {
    group_key key;
    void *state;
    unsigned hash_top;
} group_entry;

static inline size_t group_map_entry_size(const group_map *m, size_t key_size) {
    return sizeof(group_header) + m->state_size + ((key_size + 7) & ~(size_t)7);
}

/* Takes the next group, or returns false at the end. `*position` starts as 0. */
static inline bool group_map_next(const group_map *m, size_t *position, group_entry *out) {
    if (*position == m->groups.len) return false;
    group_header *header = (void *)(m->groups.data + *position);
    char *state = (char *)(header + 1);
    /* The size and the tag are copied as one word, since a caller that passes the key on reads them as one. Had they
     * been written apart, it would have to wait for that. */
    uint64_t size_and_tag;
    memcpy(&size_and_tag, header, sizeof size_and_tag);
    size_and_tag &= (UINT64_C(1) << (32 + GROUP_TAG_BITS)) - 1;
    memcpy((char *)&out->key + offsetof(group_key, size), &size_and_tag, sizeof size_and_tag);
    out->key.bytes = state + m->state_size;
    out->state = state;
    out->hash_top = header->hash_top;
    __builtin_prefetch(state + 512);
    *position += group_map_entry_size(m, header->key_size);
    return true;
}
