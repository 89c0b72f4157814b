/* group_table_internal.h: what the filling of a group_table (group_table.c) shares with its merging (group_merge.c).
 *
 * In a partition a group is a record of three varints, which are the size of its key, its tag and the size of its
 * encoded state, and then of that key and that state. Only this process ever reads them. */
#pragma once

#include "query/scan/group_table.h"
#include "query/scan/partitions.h"

#define GROUPS_PER_CANCEL_CHECK 256

typedef struct {
    group_map map;
    buffer encoded;
    size_t tried_keys, tried_hits; /* These count in the present trial. */
    size_t keys_to_bypass;
    struct {
        const group_key *keys;
        size_t count;
        buffer states;
        arena memory;
    } bypassing;      /* The groups between group_table_begin and group_table_commit, if they are not in the map. */
    char padding[64]; /* This keeps two workers off one cache line. */
} table_worker;

struct group_table {
    const query *query;
    const group_state_type *type;
    size_t map_max_bytes, table_max_bytes; /* The first includes the arena. */
    size_t workers_max;
    partitions *partitions;
    group_table_visit *visit;
    void *context;
    atomic_uint next_piece; /* The next map or partition that a worker is to take. */
    atomic_uint partitions_merged;
    atomic_uint share_bits; /* Partitions are divided by so many more bits of the hash before they are merged. */
    table_worker workers[PARALLEL_WORKERS_MAX];
};

static inline bool is_in_pass(unsigned partition, unsigned first, unsigned end) {
    return partition - first < end - first;
}

static inline size_t map_bytes_with_arena(const group_map *map) { return group_map_bytes(map) + map->memory.size; }

/* Writes the groups of a worker's map that are in this pass to their partitions, and clears the map. */
bool group_table_empty_into_partitions(group_table *t, unsigned worker, error *err);
bool group_table_merge_into_map(const group_table *t, table_worker *w, group_key key, const void *state, error *err);
void group_table_free_maps(group_table *t);
