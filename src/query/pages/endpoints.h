/* endpoints.h: traffic, errors and latency of endpoints and tasks, each by itself or in groups. */
#pragma once

#include "query/chart.h"

/* One query makes at most this many groups by name. Further names are counted together as SCAN_OTHER. */
#define ENDPOINTS_MAX 20000

/* The figures of a row. Times are in milliseconds. Where all requests are streams, the mean, the percentiles, the
 * maximum and Apdex are NAN. */
typedef enum {
    STAT_COUNT,
    STAT_ERRORS,
    STAT_ERROR_RATE,
    STAT_MEAN,
    STAT_P50,
    STAT_P95,
    STAT_P99,
    STAT_MAX,
    STAT_TOTAL_TIME,
    STAT_APDEX,
    /* The ones below only give an order, and have no place in a row's `stats`. */
    STAT_IMPACT,
    STAT_NAME,
} endpoint_stat;
/* How many stats a row has. They are numbered from 0, so they can index an array. */
#define ENDPOINT_STATS STAT_IMPACT

/* What makes up most of a row's impact. */
typedef enum { IMPACT_ERRORS, IMPACT_SLOW, IMPACT_TIME } impact_reason;

/* These are the special values of `by`. */
#define BY_ENDPOINT SLICE("")  /* A row for each endpoint, labelled "service" and "name". */
#define BY_NONE SLICE("@none") /* One row for all, without labels. */

typedef struct {
    span_role role;
    slice by; /* One of those, or a list of keys: service, @endpoint, @scope and attributes of the resource. */
    endpoint_stat sort;
    bool ascending;
} endpoint_options;

typedef struct {
    chart_label *labels;
    size_t label_count;
    uint64_t count, errors;
    uint64_t streams; /* How many of the counted requests are streams. */
    bool estimated;   /* Some of its spans are sampled. */
    double stats[ENDPOINT_STATS];
    double time_share; /* Its share of the time that all rows took. */
    double impact;     /* How much it needs attention, from 0 to 1. */
    impact_reason reason;
} endpoint_row;

/* Lists one page of the groups that have spans in the query's range. */
bool query_endpoints(query *q, const endpoint_options *wanted, query_page *page, endpoint_row **rows, size_t *count,
                     error *err);

/* Fills `charts[i]` for `stats[i]`, with a series for each row of the page. With `rest`, one more series stands for all
 * the rows after the page. */
bool query_endpoint_charts(query *q, const endpoint_options *wanted, query_page *page, const endpoint_stat *stats,
                           size_t stat_count, bool rest, chart *charts, error *err);
