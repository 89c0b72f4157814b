/* group_table.h: adds up the states of any number of groups, from several workers, exactly and in bounded memory.
 *
 * Each worker has a group_map of its own. One that grows too large is emptied into partitions (partitions.h), and at
 * the end the workers merge those one at a time. So the time is linear in the input, however many groups there are. */
#pragma once

#include "base/parallel.h"
#include "query/query.h"
#include "query/scan/group_map.h"

#define GROUP_COUNTERS_MAX 8

/* What a group's state is. A state of all zeros must stand for no rows. */
typedef struct group_state_type group_state_type;
struct group_state_type {
    size_t size; /* It is a multiple of 8. */
    /* If these two are NULL, the state is up to GROUP_COUNTERS_MAX uint64_t, and to merge states is to add those. */
    void (*encode)(const group_state_type *self, const void *state, buffer *out);
    /* Adds an encoded state to another, which may allocate from `memory`. Returns false if that is refused. */
    bool (*merge)(const group_state_type *self, void *state, slice encoded, arena *memory);
};

/* Returns the encoded state, which lies in `scratch` and means nothing if that has failed. */
static inline slice group_state_encode(const group_state_type *type, const void *state, buffer *scratch) {
    buffer_clear(scratch);
    if (type->encode) {
        type->encode(type, state, scratch);
    } else if (buffer_reserve(scratch, GROUP_COUNTERS_MAX * PB_VARINT_MAX_BYTES)) {
        for (size_t i = 0; i < type->size / sizeof(uint64_t); i++)
            scratch->len += pb_encode_varint(scratch->data + scratch->len, ((const uint64_t *)state)[i]);
    }
    return buffer_slice(scratch);
}

static inline bool group_state_merge(const group_state_type *type, void *state, slice encoded, arena *memory) {
    if (type->merge) return type->merge(type, state, encoded, memory);
    pb_reader counters = pb_open(encoded);
    for (size_t i = 0; i < type->size / sizeof(uint64_t); i++) ((uint64_t *)state)[i] += pb_read_varint(&counters);
    return true;
}

typedef struct group_table group_table;

/* Borrows both arguments. Returns NULL if the memory is refused. */
group_table *group_table_create(const query *q, const group_state_type *type);
void group_table_destroy(group_table *t);

/* Adds all of the input to the table, usually by a scan. If the groups fit neither in memory nor on the disk, it is
 * called again for each further share of them, and `is_first_pass` is then false. */
typedef bool group_table_fill(void *context, bool is_first_pass, error *err);

/* Takes a whole group, which it borrows. Several workers may call it at once, as they do a block_sink. */
typedef bool group_table_visit(void *context, unsigned worker, group_key key, void *state, error *err);

/* Fills the table, and visits each of its groups once, in no particular order. It may be called only once. */
bool group_table_run(group_table *t, group_table_fill *fill, group_table_visit *visit, void *context, error *err);

/* ---- Filling. Workers may call these at once, each with its own number. ---- */

/* The first gives a state for each key, and the arena for whatever those point to. The caller adds to the states, and
 * calls the second while the keys still last. Ask for many at a time, but for no more than take a few megabytes. */
bool group_table_begin(group_table *t, unsigned worker, const group_key *keys, size_t count, void **states,
                       arena **memory, error *err);
bool group_table_commit(group_table *t, unsigned worker, error *err);

/* Merges a state that lies elsewhere into the group of this key. */
bool group_table_add(group_table *t, unsigned worker, group_key key, const void *state, error *err);

/* Whether a map is larger than one worker's may be. */
bool group_table_is_too_large(const group_table *t, const group_map *map);
