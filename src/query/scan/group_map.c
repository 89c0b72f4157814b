/* A key's hash chooses a *bucket*, which is one cache line with eight slots. All of those are compared at once, so a
 * lookup has hardly a branch that depends on how full the table is. Only a full bucket sends it on to the next. */
#include "query/scan/group_map.h"

#include <sys/auxv.h>

#include "base/hash.h"
#include "base/lanes.h"

/* So many keys are hashed, and their buckets fetched, before the first of them is looked up. */
#define BATCH_KEYS 64
#define BUCKET_SLOTS 8
/* The table grows when its buckets have this many groups on average. */
#define BUCKET_LOAD_MAX 5
#define BUCKETS_MIN 16
/* Groups that take less than this are in the cache anyway. */
#define CACHED_BYTES (256 * KIB)

_Static_assert(BUCKETS_MIN *BUCKET_LOAD_MAX >= BATCH_KEYS, "to grow once makes room for a batch");

typedef struct group_bucket {
    uint32_t checks[BUCKET_SLOTS]; /* Each is the check_of a key's hash, or 0 in a free slot. */
    uint32_t states[BUCKET_SLOTS]; /* The offsets of the groups' states, in units of 8 bytes. */
} bucket;

static uint64_t seed;

__attribute__((constructor)) static void choose_seed(void) {
    memcpy(&seed, (const void *)getauxval(AT_RANDOM), sizeof seed); /* NOLINT(performance-no-int-to-ptr) */
}

__attribute__((flatten)) static inline uint64_t hash_of(group_key key) {
    return XXH3_64bits_withSeed(key.bytes, key.size, seed + key.tag * UINT64_C(0x9E3779B97F4A7C15));
}

uint64_t group_key_hash(group_key key) { return hash_of(key); }

void group_map_init(group_map *m, size_t state_size, account *memory) {
    assert(state_size % 8 == 0);
    *m = (group_map){.state_size = state_size, .groups.account = memory, .memory.account = memory};
}

static size_t bucket_memory_bytes(size_t bucket_count) {
    return bucket_count ? (bucket_count + 1) * sizeof(bucket) : 0;
}

void group_map_clear(group_map *m) {
    if (m->count) memset(m->buckets, 0, m->bucket_count * sizeof(bucket));
    m->count = 0;
    buffer_clear(&m->groups);
    arena_free(&m->memory);
}

void group_map_free(group_map *m) {
    account *memory = m->memory.account;
    account_free(memory, m->bucket_memory, bucket_memory_bytes(m->bucket_count));
    buffer_free(&m->groups);
    arena_free(&m->memory);
    group_map_init(m, m->state_size, memory);
}

/* Buckets count as they would on average if the map had never been larger. */
size_t group_map_bytes(const group_map *m) { return m->groups.len + m->count * sizeof(bucket) / 3; }

/* ---- Buckets ---- */

/* Its low bits choose the bucket, so the table can grow without looking at the keys. */
static inline uint32_t check_of(uint64_t hash) { return (uint32_t)hash | UINT32_C(1) << 31; }

static inline bucket *bucket_at(const group_map *m, size_t at) { return &m->buckets[at & (m->bucket_count - 1)]; }

/* Returns a set of slots, in which slot i has the bit 4i. */
static inline uint32_t slots_with(const bucket *b, uint32_t check) {
    typedef uint32_t words __attribute__((vector_size(LANES)));
    const char *checks = (const char *)b->checks;
    uint32_t low = lanes_bits((lanes)((words)lanes_load(checks) == check));
    uint32_t high = lanes_bits((lanes)((words)lanes_load(checks + LANES) == check));
    return (low | high << LANES) & UINT32_C(0x11111111);
}

static inline size_t first_slot(uint32_t slots) { return (size_t)__builtin_ctz(slots) / 4; }

static void move_slot(group_map *m, uint32_t check, uint32_t state) {
    size_t at = check;
    while (bucket_at(m, at)->checks[BUCKET_SLOTS - 1]) at++;
    bucket *b = bucket_at(m, at);
    size_t slot = first_slot(slots_with(b, 0));
    b->checks[slot] = check;
    b->states[slot] = state;
}

static bool grow_buckets(group_map *m) {
    size_t count = MAX(m->bucket_count * 2, BUCKETS_MIN);
    char *memory = account_realloc(m->memory.account, NULL, 0, bucket_memory_bytes(count));
    if (!memory) return false;
    group_map before = *m;
    m->bucket_memory = memory;
    m->bucket_count = count;
    m->buckets = memset(memory + -(uintptr_t)memory % sizeof(bucket), 0, count * sizeof(bucket));
    for (size_t at = 0; at < before.bucket_count; at++) {
        const bucket *b = &before.buckets[at];
        for (size_t slot = 0; slot < BUCKET_SLOTS && b->checks[slot]; slot++)
            move_slot(m, b->checks[slot], b->states[slot]);
    }
    account_free(m->memory.account, before.bucket_memory, bucket_memory_bytes(before.bucket_count));
    return true;
}

/* ---- Finding groups ---- */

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
    group_key_copy(state + m->state_size, key);
    m->groups.len += group_map_entry_size(m, key.size);
    m->count++;
    return (size_t)(state - m->groups.data);
}

static inline uint64_t word_at(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline bool is_group_of(const group_map *m, size_t offset, group_key key) {
    const char *state = m->groups.data + offset, *bytes = state + m->state_size;
    const group_header *header = (const group_header *)(const void *)state - 1;
    if (header->key_size != key.size || header->tag != key.tag) return false;
    size_t last = key.size - sizeof(uint64_t);
    if (last > sizeof(uint64_t)) return memcmp(bytes, key.bytes, key.size) == 0;
    return word_at(bytes) == word_at(key.bytes) && word_at(bytes + last) == word_at(key.bytes + last);
}

static inline size_t find_group(group_map *m, group_key key, uint64_t hash) {
    uint32_t check = check_of(hash);
    for (size_t at = check;; at++) { /* This ends, since some buckets have free slots. */
        bucket *b = bucket_at(m, at);
        for (uint32_t slots = slots_with(b, check); slots; slots &= slots - 1) {
            size_t offset = (size_t)b->states[first_slot(slots)] * 8;
            if (LIKELY(is_group_of(m, offset, key))) return offset;
        }
        uint32_t free_slots = slots_with(b, 0);
        if (UNLIKELY(!free_slots)) continue;
        size_t offset = add_group(m, key, hash);
        b->checks[first_slot(free_slots)] = check;
        b->states[first_slot(free_slots)] = (uint32_t)(offset / 8);
        return offset;
    }
}

PREFETCHER prefetch_groups(const group_map *m, const uint64_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const bucket *b = bucket_at(m, hashes[i]);
        uint32_t slots = slots_with(b, check_of(hashes[i]));
        size_t offset = (size_t)b->states[first_slot(slots | UINT32_C(1) << 31)] * 8 * (slots != 0);
        __builtin_prefetch(m->groups.data + offset);
        __builtin_prefetch(m->groups.data + offset + m->state_size + 16);
    }
}

/* Gives offsets in place of the states, since the groups may yet move. */
static bool find_batch(group_map *m, const group_key *keys, size_t count, void **offsets) {
    if (m->count + count > m->bucket_count * BUCKET_LOAD_MAX && !grow_buckets(m)) return false;
    uint64_t hashes[BATCH_KEYS];
    size_t most_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_of(keys[i]);
        __builtin_prefetch(bucket_at(m, hashes[i]));
        most_bytes += group_map_entry_size(m, keys[i].size);
    }
    if ((m->groups.len + most_bytes) / 8 > UINT32_MAX || !buffer_reserve(&m->groups, most_bytes)) return false;
    if (m->groups.len > CACHED_BYTES) prefetch_groups(m, hashes, count);
    group_map local = *m; /* No write to a group can change this copy, so it stays in registers. */
    for (size_t i = 0; i < count; i++)
        offsets[i] = (void *)find_group(&local, keys[i], hashes[i]); /* NOLINT(performance-no-int-to-ptr) */
    m->count = local.count;
    m->groups.len = local.groups.len;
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
