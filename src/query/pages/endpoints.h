/* endpoints.h: traffic, errors and latency of endpoints and tasks, each by itself or in groups. */
#pragma once

#include "query/scan/groups.h"
#include "query/scan/latency.h"

/* The figures that every row has. Times are in milliseconds. Where all requests are streams, the mean, the percentiles,
 * the maximum and Apdex are NAN. */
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
} endpoint_stat;
#define ENDPOINT_STATS (STAT_APDEX + 1)

/* Each text is written as the parameter of the same name is: see docs/endpoints.md. */
typedef struct {
    span_role role;
    slice by;              /* If it is empty, there is a row for each endpoint, labelled "service" and "name". */
    bool name_is_endpoint; /* The key `name` in `by` stands for @endpoint, as it does in those labels. */
    slice stat, extract;
    slice sort; /* The default is the count. */
} endpoint_options;

typedef struct {
    chart_label *labels;
    size_t label_count;
    uint64_t count, errors;
    uint64_t streams; /* How many of the counted requests are streams. */
    bool estimated;   /* Some of its spans are sampled. */
    double stats[ENDPOINT_STATS];
    double time_share; /* Its share of the time that all requests took. */
    double impact;     /* How much it needs attention, from 0 to 1. */
    impact_reason reason;
    const figure *figures; /* There is one for each statistic in `stat`. */
} endpoint_row;

/* A question about endpoints or tasks. The caller may change the direction of its order, which starts as the usual. */
typedef struct {
    group_question groups;
    size_t asked_count; /* So many of its statistics are those in `stat`, and they come first. */
} endpoint_question;

/* The question borrows the options' texts. */
bool endpoint_question_init(endpoint_question *out, query *q, const endpoint_options *wanted, error *err);

/* Lists one page of the groups that have spans in the query's range. It may be called once for a question. */
bool endpoint_question_list(endpoint_question *asked, query_page *page, endpoint_row **rows, size_t *count, error *err);

/* Does both. */
bool query_endpoints(query *q, const endpoint_options *wanted, query_page *page, endpoint_row **rows, size_t *count,
                     error *err);
