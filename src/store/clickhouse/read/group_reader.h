/* group_reader.h: has ClickHouse aggregate spans or logs, from their rows or from the summary's cells.
 *
 * ClickHouse groups them by all that the filter and the request look at. One record then stands for each group, and is
 * matched here like any other. So ClickHouse need not know what a filter or a key means. */
#pragma once

#include "store/clickhouse/read/range_plan.h"

/* Which of the rows are grouped, and where they have the attributes in the state's `used_names`. */
typedef enum {
    CH_BY_ATTRIBUTES, /* All rows. */
    CH_BY_DIMENSIONS, /* The rows whose dimensions have all of those attributes, or show that they lack them. */
    CH_BY_LEFT_OUT,   /* The other rows, by their attributes. */
} ch_grouped_rows;

typedef struct {
    ch_scan_state *state;
    scan_worker *worker; /* It gets the aggregates. Its request must take them. */
    /* What a group's record is to have. Beyond CH_GROUPED_FIELDS it may have only the ids and the duration, and those
     * only for the filter's sake. */
    block_fields fields;
    ch_grouped_rows rows; /* Cells have no attributes, so this is CH_BY_ATTRIBUTES for them. */

    /* Reading sets these, even if it fails. */
    uint64_t groups;        /* How many came. */
    uint64_t rows_left_out; /* How many rows CH_BY_DIMENSIONS has passed over that the filter may match. */
} ch_grouping;

/* Reads the subranges of the plan that are read from cells, or those that are read from rows. */
bool ch_read_groups(ch_grouping *grouping, const ch_range_plan *plan, ch_read_from from, error *err);
