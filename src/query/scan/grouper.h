/* grouper.h: scans the rows of a question, and adds each to the state of its group.
 *
 * This is the one place where rows are grouped, for every engine. It takes aggregates in place of rows wherever the
 * question allows, so that summaries and databases answer. The caller says where the states are kept. */
#pragma once

#include "base/table.h"
#include "query/scan/accumulators.h"

/* Where groups are kept. Several workers may call it at once, each with its own number. */
typedef struct group_destination group_destination;
struct group_destination {
    /* Does what group_table_begin does, and may change the keys. */
    bool (*begin)(group_destination *self, unsigned worker, group_key *keys, size_t count, void **states,
                  arena **memory, error *err);
    group_table *table; /* The states are committed to this. */
    /* Unless this is NULL, it first replaces the labels of each group by one that lasts as long as the scan, or returns
     * false for a group that is not wanted. It is asked once for all the steps of a group in a block. */
    bool (*relabel)(const group_destination *self, slice *labels);
};

/* Returns the destination that is just a table. */
group_destination destination_of_table(group_table *t);

/* What a scan finds beside the groups. */
typedef struct {
    uint64_t rows;
    double timed_ns; /* The weighted time of all timed requests, as accumulators_figure takes it. */
    table services;  /* Its keys are the ids of the services in the labels. The caller initialises and frees it. */
} group_totals;

/* Scans the query's range and filter. With `by_step`, each key's tag is the number of its step, counting from that in
 * which the range starts. Unless `totals` is NULL, it sets the numbers there, and adds to the services. */
bool grouper_scan(const accumulators *state, bool by_step, group_destination *to, group_totals *totals, error *err);
