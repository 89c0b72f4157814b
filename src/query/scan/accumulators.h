/* accumulators.h: the state that a group needs for some statistics, and how rows are added to it.
 *
 * A state is a row of *accumulators*, each of which may serve several statistics: p50(x) and sum(x) share one. An
 * accumulator takes all the rows of a block in one loop. */
#pragma once

#include "model/block/block.h"
#include "query/scan/group_table.h"
#include "query/scan/numbers.h"
#include "query/scan/question.h"

typedef enum {
    ACCUMULATOR_COUNT,    /* A uint64_t, with the weight of the rows. */
    ACCUMULATOR_ERRORS,   /* A uint64_t, with the weight of those that are errors. */
    ACCUMULATOR_LATENCY,  /* A latency. For endpoints and tasks it takes the place of the first two. */
    ACCUMULATOR_NUMBERS,  /* A number_summary of a column. */
    ACCUMULATOR_DISTINCT, /* A distinct_set of a column. */
} accumulator_kind;

static inline bool accumulator_reads_column(accumulator_kind kind) {
    return kind == ACCUMULATOR_NUMBERS || kind == ACCUMULATOR_DISTINCT;
}

typedef struct {
    accumulator_kind kind;
    size_t offset; /* Where it is in a state. */
    size_t column;
    bool wants_sketch;
} accumulator;

typedef struct {
    group_state_type type;
    const group_question *asked;
    accumulator list[STATISTICS_MAX + 1];
    size_t count;
    size_t offsets[STATISTICS_MAX]; /* Where each statistic's accumulator is, by the statistic's place. */
    int64_t apdex_ns;               /* It is 0 if no statistic needs Apdex counts. */
} accumulators;

/* A set of a question's statistics has a bit for the place of each. */
typedef uint64_t statistic_set;
static inline statistic_set statistics_first(size_t count) { return (UINT64_C(1) << count) - 1; }

/* Lays out a state for some of the statistics of a question, which it borrows. */
void accumulators_init(accumulators *a, const group_question *asked, statistic_set wanted);

/* Leaves the layout as it is, but from now on fills and merges only the sketches that these statistics need. */
void accumulators_keep_sketches_of(accumulators *a, statistic_set kept);

/* Sets what a scan must give for them, apart from their columns. */
void accumulators_request(const accumulators *a, block_request *request);

/* Whether a state is nothing but the weight of the rows, as a uint64_t. */
static inline bool accumulators_only_count(const accumulators *a) {
    return a->count == 1 && a->list[0].kind == ACCUMULATOR_COUNT;
}

/* Loads the fields of a block that they read, apart from their columns. */
bool accumulators_load(const accumulators *a, column_block *b, error *err);

/* Some rows of a loaded block, each with the state of its group. */
typedef struct {
    column_block *block;
    row_selection rows;
    void *const *states;         /* There is one for each selected row, by its place in the selection. */
    const uint64_t *weights;     /* There is one for each row of the block. If this is NULL, each weighs one. */
    const value_column *columns; /* They are the question's, by their places. */
    arena *state_memory, *scratch;
    bool has_many_groups; /* Their states are unlikely to be in the cache. */
} grouped_rows;

/* Adds the rows to their states, and the weighted time of the timed requests among them to `*total_ns`. */
bool accumulators_add(const accumulators *a, const grouped_rows *g, unsigned __int128 *total_ns, error *err);

/* Returns a statistic of the set, by its place. `total_ns` is what accumulators_add has counted for all groups. */
figure accumulators_figure(const accumulators *a, size_t place, void *state, double total_ns);
