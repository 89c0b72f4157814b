/* sample.h: a bounded number of whole rows that stand for all that a query selects.
 *
 * Aggregates cut the range into windows that hold about as many rows each, so a burst gets its share however short it
 * is. Each window gives its newest rows: those lie together in storage, where rows picked at random would each cost a
 * read. If the rows are few enough the sample is all of them. */
#pragma once

#include "query/records.h"

#define SAMPLE_WINDOWS 8

typedef struct {
    signal_kind signal;
    span_role role; /* Unless it is ROLE_NONE, the sample is of only the spans in this role. */
    size_t rows;    /* About the most rows to take. With 0, the rows are only counted. */
    /* A condition that the sampled rows must meet too, or NULL. The search for them passes over a bounded number of
     * rows, and the sample no longer says how many it stands for. */
    const filter_node *sought;
} sample_plan;

typedef struct {
    record_list rows;
    uint64_t stands_for; /* How many rows the window has in all. */
} sample_window;

/* The exact number of rows that one source has. */
typedef struct {
    const source *source;
    uint64_t rows;
} source_count;

typedef struct {
    query sub; /* All that the sample points to lives in the results of this subquery. */
    sample_window windows[SAMPLE_WINDOWS];
    size_t window_count;
    uint64_t total; /* This and the counts below are exact. */
    source_count *sources;
    size_t source_count;
    uint64_t severities[SEVERITY_LEVELS]; /* How many logs have each level. */
} sample;

/* Takes a sample, and sets the query's `sampled_rows` and `sampled_of`. The sample must be freed even if this fails. */
bool sample_take(query *q, sample_plan plan, sample *out, error *err);
void sample_free(sample *s);

/* How many rows each sampled row of the window stands for. */
static inline double sample_weight(const sample_window *w) { return (double)w->stands_for / (double)w->rows.count; }
