/* check.h: what the audit needs from each kind of question, and the helpers that the kinds share.
 *
 * Every function here that fails sets ERR_INVALID if the answer is wrong. */
#pragma once

#include <math.h>

#include "base/arena.h"
#include "base/clock.h"
#include "check/verify.h"
#include "results/results.h"

typedef struct {
    const workload *workload;
    const page_query *query;
    const json_t *reply;
    arena *memory;
    int64_t lookback_ns;  /* `open` may ask for the rows of this long before the range too. */
    int64_t lookahead_ns; /* And for those of this long after it. */
    void *state;
} check;

typedef struct {
    bool (*open)(check *c, error *why);
    /* Rows that pass the question's filter, in the order in which they were generated. */
    bool (*feed)(check *c, const workload_row *const *rows, size_t count, error *why);
    bool (*finish)(check *c, error *why);
} check_ops;

extern const check_ops CHECK_ENDPOINTS, CHECK_LATENCY_CHART, CHECK_ISSUES, CHECK_RECORDS, CHECK_LOG_CHART, CHECK_METRIC;

#define check_wrong(why, ...) error_fail(why, ERR_INVALID, __VA_ARGS__)

/* Equal but for rounding. NaN stands for an absent value, and equals only itself. */
static inline bool check_close(double got, double want) {
    return isnan(want) ? isnan(got) : fabs(got - want) <= 1e-9 * fabs(want);
}

bool check_count(const json_t *object, const char *key, uint64_t want, error *why);
bool check_number(const json_t *object, const char *key, double want, error *why);
bool check_text(const json_t *object, const char *key, slice want, error *why);
/* The reply's array `key` has `want` entries. */
bool check_length(const check *c, const char *key, size_t want, error *why);

/* A chart's values, by series and bucket. */
typedef struct {
    int64_t start_ns, step_ns;
    size_t bucket_count, cell_count;
    double *got; /* NaN where the reply has no point. */
} check_grid;

/* `group_of` numbers a series by its labels, or gives SIZE_MAX if there can be no such series. */
bool check_grid_read(check_grid *g, const check *c, size_t group_count,
                     size_t (*group_of)(const check *c, const json_t *labels), error *why);
/* Fails unless the cell holds `want`. */
bool check_grid_value(const check_grid *g, size_t cell, double want, error *why);
/* Says in `why` which bucket is meant. Always false. */
bool check_grid_name_bucket(const check_grid *g, size_t cell, error *why);

static inline size_t check_grid_cell(const check_grid *g, size_t group, int64_t time_ns) {
    return group * g->bucket_count + (size_t)((time_ns - g->start_ns) / g->step_ns);
}
