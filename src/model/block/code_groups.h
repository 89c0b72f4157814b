/* code_groups.h: divides the selected rows of a block into groups whose codes agree in some columns.
 *
 * It looks at no value, so it costs the same whatever the columns hold. Since two entries may be equal, so may two
 * groups: whoever turns a group's codes into values, once for each group, merges those. */
#pragma once

#include "model/block/column.h"

typedef struct {
    row_selection rows;
    uint32_t *group_of; /* The group of each selected row, by the row's place in the selection. */
    size_t count;       /* Each of those is below this. */
    /* code_groups_finish sets this: the first row of each group. Groups are then in the order of those rows. */
    const uint16_t *first_rows;
    arena *memory;
} code_groups;

/* Starts with all the rows in one group. There must be at least one. Everything lives in `memory`. */
bool code_groups_init(code_groups *g, row_selection rows, arena *memory, error *err);

/* Each divides the groups further by a code or a byte of each row of the block. Those are all below `code_count`. */
bool code_groups_split(code_groups *g, const uint16_t *codes, size_t code_count, error *err);
bool code_groups_split_bytes(code_groups *g, const uint8_t *codes, size_t code_count, error *err);

/* Numbers the groups that have rows from 0. */
bool code_groups_finish(code_groups *g, error *err);
