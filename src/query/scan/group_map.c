#include "query/scan/group_map.h"

#include <sys/auxv.h>

#include "base/hash.h"

/* So many keys are hashed, and their slots fetched, before the first of them is looked up. */
#define BATCH_KEYS 64
#define SLOTS_MIN (4 * BATCH_KEYS)
/* Groups that take less than this are in the cache anyway. */
#define CACHED_BYTES (256 * KIB)

struct group_slot {
    uint32_t hash;  /* The low half of the key's. */
    uint32_t state; /* The offset of the group's state in units of 8 bytes, or 0 in a free slot. */
};

static uint64_t seed;

__attribute__((constructor)) static void choose_seed(void) {
    memcpy(&seed, (const void *)getauxval(AT_RANDOM), sizeof seed); /* NOLINT(performance-no-int-to-ptr) */
}

static inline uint64_t hash_of(group_key key) {
    return XXH3_64bits_withSeed(key.bytes, key.size, seed + key.tag * UINT64_C(0x9E3779B97F4A7C15));
}

uint64_t group_key_hash(group_key key) { return hash_of(key); }

void group_map_init(group_map *m, size_t state_size, account *memory) {
    assert(state_size % 8 == 0);
    *m = (group_map){.state_size = state_size, .groups.account = memory, .memory.account = memory};
}

void group_map_clear(group_map *m) {
    if (m->count) memset(m->slots, 0, m->slot_count * sizeof *m->slots);
    m->count = 0;
    buffer_clear(&m->groups);
    arena_free(&m->memory);
}

void group_map_free(group_map *m) {
    account *memory = m->memory.account;
    account_free(memory, m->slots, m->slot_count * sizeof *m->slots);
    buffer_free(&m->groups);
    arena_free(&m->memory);
    group_map_init(m, m->state_size, memory);
}

/* Slots count as they would if the map had never been larger, which is when a third of them are used on average. */
size_t group_map_bytes(const group_map *m) { return m->groups.len + 3 * m->count * sizeof *m->slots + m->memory.size; }

static bool grow_slots(group_map *m) {
    size_t count = MAX(m->slot_count * 2, SLOTS_MIN);
    struct group_slot *slots = account_realloc(m->memory.account, NULL, 0, count * sizeof *slots);
    if (!slots) return false;
    memset(slots, 0, count * sizeof *slots);
    for (size_t old = 0; old < m->slot_count; old++) {
        if (!m->slots[old].state) continue;
        size_t at = m->slots[old].hash & (count - 1);
        while (slots[at].state) at = (at + 1) & (count - 1);
        slots[at] = m->slots[old];
    }
    account_free(m->memory.account, m->slots, m->slot_count * sizeof *slots);
    m->slots = slots;
    m->slot_count = count;
    return true;
}

/* There is room for the group. Returns the offset of its state. */
static inline size_t add_group(group_map *m, group_key key, uint64_t hash) {
    group_header *header = (void *)(m->groups.data + m->groups.len);
    *header = (group_header){.key_size = key.size,
                             .tag = key.tag & ((1U << GROUP_TAG_BITS) - 1),
                             .hash_top = (uint8_t)(hash >> (32 + GROUP_TAG_BITS))};
    char *state = (char *)(header + 1);
    if (m->state_size == sizeof(uint64_t)) { /* A mere count is the commonest state, and this is no call. */
        memset(state, 0, sizeof(uint64_t));
    } else {
        memset(state, 0, m->state_size);
    }
    memcpy(state + m->state_size, key.bytes, key.size);
    m->groups.len += group_map_entry_size(m, key.size);
    m->count++;
    return (size_t)(state - m->groups.data);
}

static inline size_t find_group(group_map *m, group_key key, uint64_t hash) {
    for (size_t at = hash;; at++) { /* This ends, since at least half of the slots are free. */
        struct group_slot *slot = &m->slots[at & (m->slot_count - 1)];
        if (!slot->state) {
            size_t offset = add_group(m, key, hash);
            *slot = (struct group_slot){.hash = (uint32_t)hash, .state = (uint32_t)(offset / 8)};
            return offset;
        }
        if (slot->hash != (uint32_t)hash) continue;
        size_t offset = (size_t)slot->state * 8;
        const char *state = m->groups.data + offset;
        const group_header *header = (const group_header *)(const void *)state - 1;
        if (header->key_size == key.size && header->tag == key.tag &&
            memcmp(state + m->state_size, key.bytes, key.size) == 0)
            return offset;
    }
}

PREFETCHER prefetch_groups(const group_map *m, const uint64_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct group_slot slot = m->slots[hashes[i] & (m->slot_count - 1)];
        const char *state = m->groups.data + (slot.hash == (uint32_t)hashes[i] ? (size_t)slot.state * 8 : 8);
        __builtin_prefetch(state - sizeof(group_header));
        __builtin_prefetch(state + m->state_size + 16);
    }
}

/* Gives offsets in place of the states, since the groups may yet move. */
static bool find_batch(group_map *m, const group_key *keys, size_t count, void **offsets) {
    if ((m->count + count) * 2 > m->slot_count && !grow_slots(m)) return false;
    uint64_t hashes[BATCH_KEYS];
    size_t most_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_of(keys[i]);
        __builtin_prefetch(&m->slots[hashes[i] & (m->slot_count - 1)]);
        most_bytes += group_map_entry_size(m, keys[i].size);
    }
    if ((m->groups.len + most_bytes) / 8 > UINT32_MAX || !buffer_reserve(&m->groups, most_bytes)) return false;
    if (m->groups.len > CACHED_BYTES) prefetch_groups(m, hashes, count);
    for (size_t i = 0; i < count; i++)
        offsets[i] = (void *)find_group(m, keys[i], hashes[i]); /* NOLINT(performance-no-int-to-ptr) */
    return true;
}

bool group_map_find(group_map *m, const group_key *keys, size_t count, void **states, error *err) {
    for (size_t done = 0; done < count; done += BATCH_KEYS) {
        if (!find_batch(m, keys + done, MIN(count - done, BATCH_KEYS), states + done))
            return account_fail(m->memory.account, err);
    }
    for (size_t i = 0; i < count; i++) states[i] = m->groups.data + (uintptr_t)states[i];
    return true;
}
