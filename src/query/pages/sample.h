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
    span_role role; /* Unless it is ROLE_NONE, only spans in this role. */
    size_t rows;    /* About the most that it takes. With 0, it only counts. */
    /* A filter that the sampled rows must match too. The search for them passes over a bounded number of rows, and the
     * sample no longer says how many it stands for. */
    const filter_node *sought;
} sample_plan;

typedef struct {
    record_list rows;
    uint64_t stands_for;
} sample_window;

/* Exact counts of all rows. */
typedef struct {
    const source *source;
    uint64_t rows;
} source_count;

typedef struct {
    query part; /* Its results hold the rest. */
    sample_window windows[SAMPLE_WINDOWS];
    size_t window_count;
    uint64_t total;
    source_count *sources;
    size_t source_count;
    uint64_t severities[SEVERITY_LEVELS]; /* Of logs. */
} sample;

/* Sets the query's `sampled_rows` and `sampled_of`. Must be freed even if it fails. */
bool sample_take(query *q, sample_plan plan, sample *out, error *err);
void sample_free(sample *s);

/* How many rows each of the window's stands for. */
static inline double sample_weight(const sample_window *w) { return (double)w->stands_for / (double)w->rows.count; }
