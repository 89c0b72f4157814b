/* check.h: the interface between verify.c and the check of each kind of query, and the helpers that the checks share.
 *
 * A function here that finds an answer wrong fails with ERR_INVALID. Any other kind of error means that the answer
 * could not be checked. */
#pragma once

#include <math.h>

#include "base/arena.h"
#include "base/clock.h"
#include "check/verify.h"
#include "results/results.h"

/* The check of one answer. */
typedef struct {
    const workload *workload;
    const page_query *query;
    const json_t *reply;
    arena *memory; /* The check allocates its state here, and never frees it. */
    /* `open` may set these to be fed the rows of this long before and after the query's range too. */
    int64_t lookback_ns, lookahead_ns;
    void *state;
} check;

/* The steps of a check, in the order in which they are called. None is called after one has failed. */
typedef struct {
    /* Reads the reply, and sets up c->state. */
    bool (*open)(check *c, error *why);
    /* Takes the next rows that match the query, in the order in which they were generated. */
    bool (*feed)(check *c, const workload_row *const *rows, size_t count, error *why);
    /* Compares the reply with all the rows that were fed. */
    bool (*finish)(check *c, error *why);
} check_ops;

extern const check_ops CHECK_ENDPOINTS, CHECK_LATENCY_CHART, CHECK_ISSUES, CHECK_RECORDS, CHECK_LOG_CHART, CHECK_METRIC;

/* These are the names of the levels of severity. */
extern const char *const CHECK_LEVELS[7];
static inline size_t check_level_of(const workload_row *log) { return (log->severity + 3U) / 4; }

#define check_wrong(why, ...) error_fail(why, ERR_INVALID, __VA_ARGS__)

/* Returns whether two values are equal but for rounding. NaN stands for an absent value, and equals only itself. */
static inline bool check_close(double got, double want) {
    return isnan(want) ? isnan(got) : fabs(got - want) <= 1e-9 * fabs(want);
}

/* Each of these fails unless the member `key` of `object` is `want`. Only check_number allows for rounding. */
bool check_count(const json_t *object, const char *key, uint64_t want, error *why);
bool check_number(const json_t *object, const char *key, double want, error *why);
bool check_text(const json_t *object, const char *key, slice want, error *why);
/* Fails unless the reply's array `key` has `want` entries. */
bool check_length(const check *c, const char *key, size_t want, error *why);

/* The values of a reply's chart, with a cell for each series and bucket. */
typedef struct {
    int64_t start_ns, step_ns;
    size_t bucket_count, cell_count;
    double *got; /* A cell is NaN where the reply has no point. */
} check_grid;

/* Reads the reply's series into a grid of `group_count` series. `group_of` returns the number of the series that has
 * these labels, or SIZE_MAX if there can be no such series. */
bool check_grid_read(check_grid *g, const check *c, size_t group_count,
                     size_t (*group_of)(const check *c, const json_t *labels), error *why);
/* Fails unless the cell holds `want`, which is NaN for a cell that must be empty. */
bool check_grid_value(const check_grid *g, size_t cell, double want, error *why);
/* Prefixes `why` with the time of the cell's bucket. It always returns false. */
bool check_grid_name_bucket(const check_grid *g, size_t cell, error *why);

/* Returns the index of the cell for a series and a time inside the range. */
static inline size_t check_grid_cell(const check_grid *g, size_t group, int64_t time_ns) {
    return group * g->bucket_count + (size_t)((time_ns - g->start_ns) / g->step_ns);
}
