/* In a partition a group is a record of three varints, which are the size of its key, its tag and the size of its
 * encoded state, and then of that key and that state. Only this process ever reads them. */
#include "query/scan/group_table.h"

#include "query/scan/partitions.h"

/* The workers' maps take at most a quarter of the query's memory. Beyond this size a map gains little. */
#define MAP_MAX_BYTES (16 * MIB)
/* A map of this size is emptied early if other queries need the memory. */
#define MAP_YIELDING_BYTES MIB
/* If the other workers' maps are smaller than this together, one thread merges them all into the largest. */
#define SERIAL_MERGE_BYTES (2 * MIB)
#define MERGE_BATCH 128
#define RECORD_HEAD_MAX_BYTES (3 * PB_VARINT_MAX_BYTES)
#define GROUPS_PER_CANCEL_CHECK 256
/* A partition that is too large to merge is divided by up to so many more bits of the hash. */
#define SHARE_BITS_MAX 16

_Static_assert(PARTITION_BITS == 32 - GROUP_TAG_BITS, "a group's header holds its partition");

typedef struct {
    group_map map;
    buffer encoded;
    char padding[64]; /* This keeps two workers off one cache line. */
} table_worker;

struct group_table {
    const query *query;
    const group_state_type *type;
    size_t map_max_bytes, workers_max;
    partitions *partitions;
    group_table_visit *visit;
    void *context;
    atomic_uint next_piece; /* The next map or partition that a worker is to take. */
    table_worker workers[PARALLEL_WORKERS_MAX];
};

group_table *group_table_create(const query *q, const group_state_type *type) {
    assert(type->encode || type->size <= GROUP_COUNTERS_MAX * sizeof(uint64_t));
    group_table *t = account_realloc(q->memory, NULL, 0, sizeof *t);
    if (!t) return NULL;
    *t = (group_table){
        .query = q, .type = type, .workers_max = query_planned_workers(q), .partitions = partitions_create(q)};
    t->map_max_bytes = MIN(query_memory_room(q) / 4 / t->workers_max / 2, MAP_MAX_BYTES); /* It has spare capacity. */
    for (size_t i = 0; i < COUNT(t->workers); i++) {
        group_map_init(&t->workers[i].map, type->size, q->memory);
        t->workers[i].encoded.account = q->memory;
    }
    if (t->partitions) return t;
    group_table_destroy(t);
    return NULL;
}

static void free_maps(group_table *t) {
    for (size_t i = 0; i < COUNT(t->workers); i++) {
        group_map_free(&t->workers[i].map);
        buffer_free(&t->workers[i].encoded);
    }
}

void group_table_destroy(group_table *t) {
    if (!t) return;
    free_maps(t);
    partitions_destroy(t->partitions);
    account_free(t->query->memory, t, sizeof *t);
}

arena *group_table_memory(group_table *t, unsigned worker) { return &t->workers[worker].map.memory; }
size_t group_table_map_max_bytes(const group_table *t) { return t->map_max_bytes; }

static bool merge_into_map(const group_table *t, table_worker *w, group_key key, const void *state, error *err) {
    void *target;
    slice encoded = group_state_encode(t->type, state, &w->encoded);
    if (!buffer_ok(&w->encoded, err) || !group_map_find(&w->map, &key, 1, &target, err)) return false;
    if (!group_state_merge(t->type, target, encoded, &w->map.memory)) return query_no_memory(t->query, err);
    return true;
}

/* ---- Filling ---- */

static inline size_t encode_record_head(char *out, group_key key, slice state) {
    size_t size = pb_encode_varint(out, key.size);
    size += pb_encode_varint(out + size, key.tag);
    return size + pb_encode_varint(out + size, state.len);
}

static inline bool write_record(partition_writer *out, unsigned partition, group_key key, slice state, error *err) {
    char *next = out->open[partition].next;
    if (UNLIKELY((size_t)(out->open[partition].end - next) < RECORD_HEAD_MAX_BYTES + key.size + state.len)) {
        char head[RECORD_HEAD_MAX_BYTES];
        return partitions_write(out, partition, (slice){head, encode_record_head(head, key, state)}, err) &&
               partitions_write(out, partition, group_key_bytes(key), err) &&
               partitions_write(out, partition, state, err);
    }
    next += encode_record_head(next, key, state);
    memcpy(next, key.bytes, key.size);
    memcpy(next + key.size, state.ptr, state.len);
    out->open[partition].next = next + key.size + state.len;
    return true;
}

static inline bool is_in_pass(unsigned partition, unsigned first, unsigned end) {
    return partition - first < end - first;
}

static bool empty_into_partitions(group_table *t, unsigned worker, error *err) {
    table_worker *w = &t->workers[worker];
    if (w->map.count == 0) return true;
    partition_writer *out = partitions_writer(t->partitions, worker);
    if (!out) return query_no_memory(t->query, err);
    unsigned first = partitions_first(t->partitions), end = partitions_end(t->partitions);
    group_entry group;
    for (size_t position = 0, count = 1; group_map_next(&w->map, &position, &group); count++) {
        if (count % GROUPS_PER_CANCEL_CHECK == 0 && !cancel_check(t->query->cancel, err)) return false;
        if (!is_in_pass(group.hash_top, first, end)) continue;
        slice state = group_state_encode(t->type, group.state, &w->encoded);
        if (!write_record(out, group.hash_top, group.key, state, err)) return false;
    }
    group_map_clear(&w->map);
    return buffer_ok(&w->encoded, err);
}

static bool make_room(group_table *t, unsigned worker, error *err) {
    group_map *map = &t->workers[worker].map;
    size_t bytes = group_map_bytes(map);
    bool must_yield = bytes > MAP_YIELDING_BYTES && query_memory_is_fuller_than(t->query, 3);
    if (bytes <= t->map_max_bytes && !must_yield) return true;
    if (!empty_into_partitions(t, worker, err)) return false;
    if (must_yield) group_map_free(map);
    return true;
}

bool group_table_find(group_table *t, unsigned worker, const group_key *keys, size_t count, void **states, error *err) {
    return make_room(t, worker, err) && group_map_find(&t->workers[worker].map, keys, count, states, err);
}

bool group_table_add(group_table *t, unsigned worker, group_key key, const void *state, error *err) {
    return make_room(t, worker, err) && merge_into_map(t, &t->workers[worker], key, state, err);
}

/* ---- Merging ---- */

static bool visit_map(const group_table *t, unsigned worker, const group_map *map, error *err) {
    unsigned first = partitions_first(t->partitions), end = partitions_end(t->partitions);
    group_entry group;
    for (size_t position = 0, count = 1; group_map_next(map, &position, &group); count++) {
        if (count % GROUPS_PER_CANCEL_CHECK == 0 && !cancel_check(t->query->cancel, err)) return false;
        if (is_in_pass(group.hash_top, first, end) && !t->visit(t->context, worker, group.key, group.state, err))
            return false;
    }
    return true;
}

/* The merging of those groups of a partition whose hashes, from bit 32 on, end in the `bits` bits of `share`. */
typedef struct {
    const group_table *table;
    group_map *map;
    unsigned bits, share;
    bool is_too_large;
} share_merge;

/* Takes up to MERGE_BATCH whole records of the share off `bytes`, and returns how many. */
static size_t take_records(const share_merge *m, slice *bytes, group_key *keys, slice *states) {
    size_t count = 0, left = bytes->len;
    for (pb_reader r = pb_open(*bytes); count < MERGE_BATCH;) {
        uint64_t key_size = pb_read_varint(&r), tag = pb_read_varint(&r), state_size = pb_read_varint(&r);
        keys[count] = group_key_of(pb_read_raw(&r, key_size), (uint32_t)tag);
        states[count] = pb_read_raw(&r, state_size);
        if (r.broken) break;
        left = pb_left(&r);
        count += m->bits == 0 || (group_key_hash(keys[count]) >> 32 & ((1U << m->bits) - 1)) == m->share;
    }
    *bytes = slice_tail(*bytes, bytes->len - left);
    return count;
}

static bool merge_records(void *context, slice *bytes, error *err) {
    share_merge *m = context;
    const group_table *t = m->table;
    group_key keys[MERGE_BATCH];
    slice encoded[MERGE_BATCH];
    void *states[MERGE_BATCH];
    for (size_t count; (count = take_records(m, bytes, keys, encoded)) > 0;) {
        m->is_too_large = group_map_bytes(m->map) > t->map_max_bytes && m->map->count > 1 && m->bits < SHARE_BITS_MAX;
        if (m->is_too_large) return error_fail(err, ERR_LIMIT, "the partition must be divided");
        if (!group_map_find(m->map, keys, count, states, err)) return false;
        for (size_t i = 0; i < count; i++) {
            if (!group_state_merge(t->type, states[i], encoded[i], &m->map->memory))
                return query_no_memory(t->query, err);
        }
    }
    return true;
}

static bool merge_share(group_table *t, unsigned worker, unsigned partition, unsigned bits, unsigned share,
                        error *err) {
    share_merge m = {.table = t, .map = &t->workers[worker].map, .bits = bits, .share = share};
    group_map_clear(m.map);
    if (partitions_read(t->partitions, partition, merge_records, &m, err)) return visit_map(t, worker, m.map, err);
    return m.is_too_large && merge_share(t, worker, partition, bits + 1, share, err) &&
           merge_share(t, worker, partition, bits + 1, share | 1U << bits, err);
}

static bool merge_partitions(void *context, parallel *team, unsigned worker, error *err) {
    group_table *t = context;
    for (unsigned partition; (partition = t->next_piece++) < partitions_end(t->partitions);) {
        if (worker == 0) parallel_recruit(team, (unsigned)t->workers_max);
        if (!parallel_check(team, err) || !merge_share(t, worker, partition, 0, 0, err)) return false;
    }
    return true;
}

static bool empty_maps(void *context, parallel *team, unsigned worker, error *err) {
    group_table *t = context;
    if (worker == 0) parallel_recruit(team, (unsigned)t->workers_max);
    for (unsigned owner; (owner = t->next_piece++) < PARALLEL_WORKERS_MAX;) {
        if (!parallel_check(team, err) || !empty_into_partitions(t, owner, err)) return false;
        group_map_free(&t->workers[owner].map);
    }
    return true;
}

static bool merge_serially(group_table *t, table_worker *largest, error *err) {
    for (const table_worker *w = t->workers; w < t->workers + COUNT(t->workers); w++) {
        group_entry group;
        for (size_t position = 0; w != largest && group_map_next(&w->map, &position, &group);) {
            if (!merge_into_map(t, largest, group.key, group.state, err)) return false;
        }
    }
    return visit_map(t, 0, &largest->map, err);
}

static bool merge_and_visit(group_table *t, error *err) {
    table_worker *largest = t->workers;
    size_t bytes = 0;
    for (table_worker *w = t->workers; w < t->workers + COUNT(t->workers); w++) {
        bytes += group_map_bytes(&w->map);
        if (group_map_bytes(&w->map) > group_map_bytes(&largest->map)) largest = w;
    }
    bool are_others_small = bytes - group_map_bytes(&largest->map) <= MIN(SERIAL_MERGE_BYTES, t->map_max_bytes);
    if (are_others_small && partitions_are_empty(t->partitions)) return merge_serially(t, largest, err);
    t->next_piece = 0;
    if (!parallel_run(empty_maps, t, err)) return false;
    t->next_piece = partitions_first(t->partitions);
    return parallel_run(merge_partitions, t, err);
}

bool group_table_run(group_table *t, group_table_fill *fill, group_table_visit *visit, void *context, error *err) {
    assert(!t->visit);
    t->visit = visit;
    t->context = context;
    do {
        if (!fill(context, partitions_first(t->partitions) == 0, err) || !merge_and_visit(t, err)) return false;
        free_maps(t);
    } while (partitions_next_pass(t->partitions));
    return true;
}
