/* Brings together what the workers have put into a group_table, and visits each group. */
#include "query/scan/group_table_internal.h"

/* If the other workers' maps are smaller than this together, one thread merges them all into the largest. */
#define SERIAL_MERGE_BYTES (2 * MIB)
#define MERGE_BATCH 128
/* A partition that is too large to merge is divided by up to so many more bits of the hash. */
#define SHARE_BITS_MAX 16
/* Fewer groups than this may have filled a map only because some are huge. */
#define TELLING_GROUPS 100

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
        m->is_too_large = group_table_is_too_large(t, m->map) && m->map->count > 1 && m->bits < SHARE_BITS_MAX;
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
    if (!m.is_too_large) return false;
    /* All partitions have about as many groups, so the next ones are divided from the start. */
    if (m.map->count >= TELLING_GROUPS && bits == t->share_bits) t->share_bits = bits + 1;
    return merge_share(t, worker, partition, bits + 1, share, err) &&
           merge_share(t, worker, partition, bits + 1, share | 1U << bits, err);
}

static bool merge_partitions(void *context, parallel *team, unsigned worker, error *err) {
    group_table *t = context;
    for (unsigned partition; (partition = t->next_piece++) < partitions_end(t->partitions);) {
        if (worker == 0) parallel_recruit(team, (unsigned)t->workers_max);
        for (unsigned bits = t->share_bits, share = 0; share < 1U << bits; share++) {
            if (!parallel_check(team, err) || !merge_share(t, worker, partition, bits, share, err)) return false;
        }
        t->partitions_merged++;
    }
    return true;
}

static bool empty_maps(void *context, parallel *team, unsigned worker, error *err) {
    group_table *t = context;
    if (worker == 0) parallel_recruit(team, (unsigned)t->workers_max);
    for (unsigned owner; (owner = t->next_piece++) < PARALLEL_WORKERS_MAX;) {
        if (!parallel_check(team, err) || !group_table_empty_into_partitions(t, owner, err)) return false;
        group_map_free(&t->workers[owner].map);
    }
    return true;
}

static bool merge_serially(group_table *t, table_worker *largest, error *err) {
    for (const table_worker *w = t->workers; w < t->workers + COUNT(t->workers); w++) {
        group_entry group;
        for (size_t position = 0; w != largest && group_map_next(&w->map, &position, &group);) {
            if (!group_table_merge_into_map(t, largest, group.key, group.state, err)) return false;
        }
    }
    return visit_map(t, 0, &largest->map, err);
}

static bool merge_and_visit(group_table *t, error *err) {
    table_worker *largest = t->workers;
    size_t bytes = 0;
    for (table_worker *w = t->workers; w < t->workers + COUNT(t->workers); w++) {
        bytes += map_bytes_with_arena(&w->map);
        if (map_bytes_with_arena(&w->map) > map_bytes_with_arena(&largest->map)) largest = w;
    }
    bool are_others_small = bytes - map_bytes_with_arena(&largest->map) <= MIN(SERIAL_MERGE_BYTES, t->table_max_bytes);
    if (are_others_small && partitions_are_empty(t->partitions)) return merge_serially(t, largest, err);
    t->next_piece = 0;
    if (!parallel_run(empty_maps, t, err)) return false;
    t->next_piece = partitions_first(t->partitions);
    return parallel_run(merge_partitions, t, err);
}

/* The share of the rows that a scan had done would mislead, once there is more to do than one scan. */
static void explain_timeout(unsigned partitions_done, error *err) {
    if (err->kind != ERR_TIMEOUT) return;
    error_set(err, ERR_TIMEOUT,
              "the query passed its deadline after %u%% of its groups, which are very many; group by keys with fewer "
              "values, or narrow the time range or the filter",
              MIN(partitions_done * 100 / PARTITION_COUNT, 99));
}

static bool run_pass(group_table *t, group_table_fill *fill, error *err) {
    unsigned first = partitions_first(t->partitions);
    if (!fill(t->context, first == 0, err)) {
        if (first > 0) explain_timeout(first, err);
        return false;
    }
    t->partitions_merged = first;
    if (merge_and_visit(t, err)) return true;
    if (!partitions_are_empty(t->partitions)) explain_timeout(t->partitions_merged, err);
    return false;
}

bool group_table_run(group_table *t, group_table_fill *fill, group_table_visit *visit, void *context, error *err) {
    assert(!t->visit);
    t->visit = visit;
    t->context = context;
    do {
        if (!run_pass(t, fill, err)) return false;
        group_table_free_maps(t);
    } while (partitions_next_pass(t->partitions));
    return true;
}
