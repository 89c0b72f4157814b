/* To look a key up is wasted if it never comes again. So a worker counts how many of each *trial* of lookups find their
 * group. If even a full map would find few, many times as many keys then *bypass* the map, before the next trial. */
#include "query/scan/group_table_internal.h"

/* The workers' maps take at most a quarter of the query's memory, and each at most this much. A larger table would gain
 * little, but sketches take many rows each before they grow, and so are worth more. */
#define TABLE_MAX_BYTES (16 * MIB)
#define MAP_MAX_BYTES (64 * MIB)
/* A map of this size is emptied early if other queries need the memory. */
#define MAP_YIELDING_BYTES MIB
#define TRIAL_KEYS 16384
#define BYPASSING_KEYS (32 * TRIAL_KEYS)
/* A map is worth its while if it finds one key in so many. */
#define KEYS_PER_HIT_MAX 4
#define HASHED_BATCH 128
#define RECORD_HEAD_MAX_BYTES (3 * PB_VARINT_MAX_BYTES)

_Static_assert(PARTITION_BITS == 32 - GROUP_TAG_BITS, "a group's header holds its partition");

group_table *group_table_create(const query *q, const group_state_type *type) {
    assert(type->encode || type->size <= GROUP_COUNTERS_MAX * sizeof(uint64_t));
    group_table *t = account_realloc(q->memory, NULL, 0, sizeof *t);
    if (!t) return NULL;
    *t = (group_table){
        .query = q, .type = type, .workers_max = query_planned_workers(q), .partitions = partitions_create(q)};
    t->map_max_bytes = MIN(query_memory_room(q) / 4 / t->workers_max, MAP_MAX_BYTES);
    t->table_max_bytes = MIN(t->map_max_bytes / 2, TABLE_MAX_BYTES); /* It has spare capacity too. */
    for (size_t i = 0; i < COUNT(t->workers); i++) {
        table_worker *w = &t->workers[i];
        group_map_init(&w->map, type->size, q->memory);
        w->encoded.account = w->bypassing.states.account = w->bypassing.memory.account = q->memory;
    }
    if (t->partitions) return t;
    group_table_destroy(t);
    return NULL;
}

void group_table_free_maps(group_table *t) {
    for (size_t i = 0; i < COUNT(t->workers); i++) {
        group_map_free(&t->workers[i].map);
        buffer_free(&t->workers[i].encoded);
        buffer_free(&t->workers[i].bypassing.states);
        arena_free(&t->workers[i].bypassing.memory);
    }
}

void group_table_destroy(group_table *t) {
    if (!t) return;
    group_table_free_maps(t);
    partitions_destroy(t->partitions);
    account_free(t->query->memory, t, sizeof *t);
}

bool group_table_is_too_large(const group_table *t, const group_map *map) {
    return group_map_bytes(map) > t->table_max_bytes || map_bytes_with_arena(map) > t->map_max_bytes;
}

bool group_table_merge_into_map(const group_table *t, table_worker *w, group_key key, const void *state, error *err) {
    void *target;
    slice encoded = group_state_encode(t->type, state, &w->encoded);
    if (!buffer_ok(&w->encoded, err) || !group_map_find(&w->map, &key, 1, &target, err)) return false;
    if (!group_state_merge(t->type, target, encoded, &w->map.memory)) return query_no_memory(t->query, err);
    return true;
}

/* ---- Filling ---- */

static inline size_t encode_record_head(char *out, group_key key, size_t state_size) {
    size_t size = pb_encode_varint(out, key.size);
    size += pb_encode_varint(out + size, key.tag);
    return size + pb_encode_varint(out + size, state_size);
}

static bool write_in_pieces(partition_writer *out, unsigned partition, group_key key, slice state, error *err) {
    char head[RECORD_HEAD_MAX_BYTES];
    return partitions_write(out, partition, (slice){head, encode_record_head(head, key, state.len)}, err) &&
           partitions_write(out, partition, group_key_bytes(key), err) && partitions_write(out, partition, state, err);
}

/* A lone counter, which is the commonest state, is encoded in its place. */
static inline bool write_group(const group_state_type *type, table_worker *w, partition_writer *out, unsigned partition,
                               group_key key, const void *state, error *err) {
    char *next = out->open[partition].next;
    size_t room = (size_t)(out->open[partition].end - next), before_state = RECORD_HEAD_MAX_BYTES + key.size;
    if (type->size == sizeof(uint64_t) && !type->encode && LIKELY(room >= before_state + PB_VARINT_MAX_BYTES)) {
        next += encode_record_head(next, key, 0);
        group_key_copy(next, key);
        size_t state_size = pb_encode_varint(next + key.size, *(const uint64_t *)state);
        next[-1] = (char)state_size;
        next += key.size + state_size;
    } else {
        slice encoded = group_state_encode(type, state, &w->encoded);
        if (UNLIKELY(room < before_state + encoded.len)) return write_in_pieces(out, partition, key, encoded, err);
        next += encode_record_head(next, key, encoded.len);
        group_key_copy(next, key);
        memcpy(next + key.size, encoded.ptr, encoded.len);
        next += key.size + encoded.len;
    }
    __builtin_prefetch(next + 64, 1); /* The processor does not follow so many streams by itself. */
    out->open[partition].next = next;
    return true;
}

bool group_table_empty_into_partitions(group_table *t, unsigned worker, error *err) {
    table_worker *w = &t->workers[worker];
    if (w->map.count == 0) return true;
    partition_writer *out = partitions_writer(t->partitions, worker);
    if (!out) return query_no_memory(t->query, err);
    unsigned first = partitions_first(t->partitions), end = partitions_end(t->partitions);
    group_entry group;
    for (size_t position = 0, count = 1; group_map_next(&w->map, &position, &group); count++) {
        if (count % GROUPS_PER_CANCEL_CHECK == 0 && !cancel_check(t->query->cancel, err)) return false;
        if (!is_in_pass(group.hash_top, first, end)) continue;
        if (!write_group(t->type, w, out, group.hash_top, group.key, group.state, err)) return false;
    }
    group_map_clear(&w->map);
    return buffer_ok(&w->encoded, err);
}

static bool make_room(group_table *t, unsigned worker, error *err) {
    group_map *map = &t->workers[worker].map;
    bool must_yield = map_bytes_with_arena(map) > MAP_YIELDING_BYTES && query_memory_is_fuller_than(t->query, 3);
    if (!group_table_is_too_large(t, map) && !must_yield) return true;
    if (!group_table_empty_into_partitions(t, worker, err)) return false;
    if (must_yield) group_map_free(map);
    return true;
}

/* The larger a map is, the more it finds, so the trial is judged by what a full one would have. */
static void judge_trial(const group_table *t, table_worker *w) {
    double growth = MAX((double)t->table_max_bytes / (double)group_map_bytes(&w->map), 1);
    if ((double)w->tried_hits * growth * KEYS_PER_HIT_MAX < (double)w->tried_keys) w->keys_to_bypass = BYPASSING_KEYS;
    w->tried_keys = w->tried_hits = 0;
}

static bool begin_bypassing(const group_table *t, table_worker *w, const group_key *keys, size_t count, void **states,
                            error *err) {
    buffer_clear(&w->bypassing.states);
    char *fresh = buffer_extend(&w->bypassing.states, count * t->type->size);
    if (!fresh) return query_no_memory(t->query, err);
    memset(fresh, 0, count * t->type->size);
    for (size_t i = 0; i < count; i++) states[i] = fresh + i * t->type->size;
    w->bypassing.keys = keys;
    w->bypassing.count = count;
    w->keys_to_bypass -= MIN(w->keys_to_bypass, count);
    return true;
}

bool group_table_begin(group_table *t, unsigned worker, const group_key *keys, size_t count, void **states,
                       arena **memory, error *err) {
    table_worker *w = &t->workers[worker];
    assert(w->bypassing.count == 0);
    *memory = w->keys_to_bypass ? &w->bypassing.memory : &w->map.memory;
    if (w->keys_to_bypass) return begin_bypassing(t, w, keys, count, states, err);
    if (!make_room(t, worker, err)) return false;
    size_t known = w->map.count;
    if (!group_map_find(&w->map, keys, count, states, err)) return false;
    w->tried_keys += count;
    w->tried_hits += count - (w->map.count - known);
    if (w->tried_keys >= TRIAL_KEYS) judge_trial(t, w);
    return true;
}

bool group_table_commit(group_table *t, unsigned worker, error *err) {
    table_worker *w = &t->workers[worker];
    size_t count = w->bypassing.count;
    if (count == 0) return true;
    w->bypassing.count = 0;
    partition_writer *out = partitions_writer(t->partitions, worker);
    if (!out) return query_no_memory(t->query, err);
    unsigned first = partitions_first(t->partitions), end = partitions_end(t->partitions);
    for (size_t done = 0; done < count; done += HASHED_BATCH) {
        const group_key *keys = w->bypassing.keys + done;
        const char *states = w->bypassing.states.data + done * t->type->size;
        size_t taken = MIN(count - done, HASHED_BATCH);
        uint8_t partition_of[HASHED_BATCH]; /* Were each hashed in its turn, its write would have to wait for that. */
        for (size_t i = 0; i < taken; i++) partition_of[i] = (uint8_t)partition_of_hash(group_key_hash(keys[i]));
        for (size_t i = 0; i < taken; i++) {
            if (!is_in_pass(partition_of[i], first, end)) continue;
            if (!write_group(t->type, w, out, partition_of[i], keys[i], states + i * t->type->size, err)) return false;
        }
    }
    arena_reset(&w->bypassing.memory);
    return buffer_ok(&w->encoded, err);
}

bool group_table_add(group_table *t, unsigned worker, group_key key, const void *state, error *err) {
    return make_room(t, worker, err) && group_table_merge_into_map(t, &t->workers[worker], key, state, err);
}
