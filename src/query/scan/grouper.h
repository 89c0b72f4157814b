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
    /* Does what group_table_find does, and gives the arena for what the states point to. It may change the keys, and
     * may give NULL for a group that it does not want. */
    bool (*find)(group_destination *self, unsigned worker, group_key *keys, size_t count, void **states, arena **memory,
                 error *err);
};

/* The destination that is just a table. */
typedef struct {
    group_destination base;
    group_table *table;
} table_destination;

table_destination destination_of_table(group_table *t);

/* What a scan finds beside the groups. */
typedef struct {
    uint64_t rows;
    double timed_ns; /* The weighted time of all timed requests, as accumulators_figure takes it. */
    table services;  /* Its keys are the ids of the services in the labels. The caller initialises and frees it. */
} group_totals;

/* Scans the query's range and filter. With `by_step`, each key's tag is the number of its step, counting from that in
 * which the range starts. Unless `totals` is NULL, it sets the numbers there, and adds to the services. */
bool grouper_scan(const accumulators *state, bool by_step, group_destination *to, group_totals *totals, error *err);

/* Returns the start of the step with the number 0. */
static inline int64_t grouper_first_step_ns(const query *q) { return q->from_ns - q->from_ns % q->step_ns; }
