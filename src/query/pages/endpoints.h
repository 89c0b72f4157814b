/* endpoints.h: traffic, errors and latency of endpoints and tasks, each by itself or in groups. */
#pragma once

#include "query/chart.h"

/* In one query. Further names are counted together. */
#define ENDPOINTS_MAX 20000

/* Times are in milliseconds. Where all requests are streams, the stats from the mean to Apdex are NAN, except the
 * total time. */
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
    /* These two only give an order. */
    STAT_IMPACT,
    STAT_NAME,
} endpoint_stat;
#define ENDPOINT_STATS STAT_IMPACT

typedef enum { IMPACT_ERRORS, IMPACT_SLOW, IMPACT_TIME } impact_reason;

/* Values of `by`. */
#define BY_ENDPOINT SLICE("")  /* A row for each endpoint, labelled "service" and "name". */
#define BY_NONE SLICE("@none") /* One row for all, without labels. */

typedef struct {
    span_role role;
    slice by; /* Otherwise a list of keys: service, @endpoint, @scope and attributes of the resource. */
    endpoint_stat sort;
    bool ascending;
} endpoint_options;

typedef struct {
    chart_label *labels;
    size_t label_count;
    uint64_t count, errors;
    uint64_t streams; /* Among the count. */
    bool estimated;   /* Some of its spans are sampled. */
    double stats[ENDPOINT_STATS];
    double time_share; /* Of the time that all rows took. */
    double impact;     /* From 0 to 1. */
    impact_reason reason;
} endpoint_row;

/* Only rows that have spans. */
bool query_endpoints(query *q, const endpoint_options *asked, query_page *page, endpoint_row **rows, size_t *count,
                     error *err);

/* Fills `charts[i]` for `stats[i]`, with a series for each row of the page. With `rest`, one more stands for all the
 * rows behind the page. */
bool query_endpoint_charts(query *q, const endpoint_options *asked, query_page *page, const endpoint_stat *stats,
                           size_t stat_count, bool rest, chart *charts, error *err);
