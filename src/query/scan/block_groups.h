/* block_groups.h: divides the selected rows of a block by their codes in some columns, and makes a key for each of
 * those groups (labels.h). Values are looked at once for each group, and never for each row.
 *
 * Two groups may have the same key, since two entries of a column may be equal. */
#pragma once

#include "model/block/code_groups.h"
#include "query/keys.h"
#include "query/scan/group_map.h"

/* What the rows of a block are grouped by. */
typedef struct {
    const value_column *columns[KEYS_MAX];
    size_t column_count;
    /* Unless this is NULL, it is a column of block_steps, and a key's tag is the number of its step. */
    const value_column *steps;
    int64_t first_step_ns, step_ns;
} block_grouping;

/* It lives in the arena that it was made in. */
typedef struct {
    const block_grouping *by;
    row_selection rows;
    size_t count;
    const uint16_t *sizes; /* How many rows each group has. */

    const uint16_t *codes; /* If the rows differ in just one column, this is each group's code. Else it is NULL, */
    code_groups divided;   /* and this has the groups. */
    arena *memory;
} block_groups;

bool block_groups_make(block_groups *out, const block_grouping *by, row_selection rows, arena *memory, error *err);

/* Whether a value in one of the columns is an array, so that a group may have several keys. */
bool block_grouping_has_arrays(const block_grouping *by);

/* Gives each group's key, where there are no arrays. It gives NULL if making them would take more than `max_bytes`. */
bool block_groups_keys(const block_groups *g, size_t max_bytes, group_key **out, error *err);

/* With arrays in several columns, a row is in at most this many groups. */
#define ROW_GROUPS_MAX 65536

/* Calls `visit` with each key of one group: there is one for each combination of its arrays' items. */
bool block_groups_each_key(const block_groups *g, size_t group, bool (*visit)(void *context, group_key key, error *err),
                           void *context, error *err);

/* From a pointer for each group, returns one for each selected row by its place, or NULL if the memory is refused. */
void **block_groups_spread(const block_groups *g, void *const *of_group);
