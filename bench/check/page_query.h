/* page_query.h: one request to the read API, in a form that gives both its URL and the rows that it is about. */
#pragma once

#include "workload/workload.h"

/* The entries of a list when the request gives no limit. */
#define PAGE_QUERY_LIMIT 50

typedef enum {
    QUERY_ENDPOINTS,
    QUERY_LATENCY_CHART, /* Of the 95th percentile. */
    QUERY_ISSUES,
    QUERY_NEWEST, /* Spans or logs. */
    QUERY_TRACE,
    QUERY_LOG_CHART,
    QUERY_METRIC, /* The average of a gauge, or the rate of a counter. */
} page_query_kind;

typedef enum {
    WHERE_ANY,
    WHERE_SEVERE, /* Logs of ERROR and above. */
    WHERE_WORD,   /* The body's fixed text has `word`. */
    /* The rest compare a row with `sample`. */
    WHERE_CODE,
    WHERE_TAG,
    WHERE_ID,
    WHERE_TRACE,
} page_query_filter;

typedef struct {
    page_query_kind kind;
    page_query_filter where;
    int64_t from_ns, to_ns;
    int64_t step_ns; /* 0 leaves it to the server. */
    const char *word;
    workload_row sample;
    const workload_item *metric; /* Any one of its series. */
    bool by_service;
} page_query;

/* The path and query. */
void page_query_put_url(const page_query *q, const workload *w, buffer *out);
/* Whether the rows of an item can be part of the answer. */
bool page_query_matches_item(const page_query *q, const workload_item *item);

/* Whether a row of such an item passes the filter. Its time is not looked at. */
static inline bool page_query_matches_row(const page_query *q, const workload_row *row) {
    if (q->kind == QUERY_ISSUES && !row->exception) return false;
    switch (q->where) {
    case WHERE_SEVERE: return row->severity >= WORKLOAD_SEVERITY_ERROR;
    case WHERE_CODE: return row->code == q->sample.code;
    /* A span has no severity, and its path is of its endpoint as well as its tag. */
    case WHERE_TAG: return row->tag == q->sample.tag && (row->severity || row->item == q->sample.item);
    case WHERE_ID: return workload_id(row) == workload_id(&q->sample);
    case WHERE_TRACE: return row->trace_id[0] == q->sample.trace_id[0] && row->trace_id[1] == q->sample.trace_id[1];
    default: return true;
    }
}
