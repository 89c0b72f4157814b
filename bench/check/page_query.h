/* page_query.h: one request to the read API, in a form that gives both its URL and the rows that it matches. */
#pragma once

#include "workload/workload.h"

/* The API lists this many entries when a request gives no limit. */
#define PAGE_QUERY_LIMIT 50

typedef enum {
    QUERY_ENDPOINTS,
    QUERY_LATENCY_CHART, /* This charts the 95th percentile. */
    QUERY_ISSUES,
    QUERY_NEWEST, /* This lists spans or logs. */
    QUERY_TRACE,
    QUERY_LOG_CHART,
    QUERY_METRIC, /* This charts the average of a gauge, or the rate of a counter. */
} page_query_kind;

typedef enum {
    WHERE_ANY,
    WHERE_SEVERE,   /* The log has a severity of ERROR or above. */
    WHERE_WORD,     /* The template of the log's body holds `word`. */
    WHERE_TAG_PART, /* The value of the log's tag holds `word`, which has only digits. */
    /* With the following filters, a row must have the same code, tag, id or trace as `sample`. */
    WHERE_CODE,
    WHERE_TAG,
    WHERE_ID,
    WHERE_TRACE,
} page_query_filter;

typedef struct {
    page_query_kind kind;
    page_query_filter where;
    int64_t from_ns, to_ns;
    int64_t step_ns; /* With 0, the server chooses the step. */
    const char *word;
    workload_row sample;
    const workload_item *metric; /* Any one of its series stands for the metric. */
    bool by_service;
} page_query;

/* Appends `text`, with all but letters, digits and "-._:" percent-encoded. */
void page_query_put_escaped(buffer *out, slice text);
/* Appends the request's path and query string. */
void page_query_put_url(const page_query *q, const workload *w, buffer *out);
/* Returns whether the rows of an item can be part of the answer. */
bool page_query_matches_item(const page_query *q, const workload_item *item);

/* Returns whether the value of a row's tag holds the query's word. It overwrites `scratch`. */
bool page_query_matches_tag_part(const page_query *q, const workload *w, const workload_row *row, buffer *scratch);

/* Returns whether a row passes the query's filter, given that its item does. The row's time is not considered. It may
 * overwrite `scratch`. */
static inline bool page_query_matches_row(const page_query *q, const workload *w, const workload_row *row,
                                          buffer *scratch) {
    if (q->kind == QUERY_ISSUES && !row->exception) return false;
    switch (q->where) {
    case WHERE_SEVERE: return row->severity >= WORKLOAD_SEVERITY_ERROR;
    case WHERE_CODE: return row->code == q->sample.code;
    /* A span, which has no severity, has a path that is made of its endpoint as well as its tag. */
    case WHERE_TAG: return row->tag == q->sample.tag && (row->severity || row->item == q->sample.item);
    case WHERE_TAG_PART: return page_query_matches_tag_part(q, w, row, scratch);
    case WHERE_ID: return workload_id(row) == workload_id(&q->sample);
    case WHERE_TRACE: return row->trace_id[0] == q->sample.trace_id[0] && row->trace_id[1] == q->sample.trace_id[1];
    case WHERE_ANY:
    case WHERE_WORD: return true; /* The item decides whether a row has a word. */
    }
    UNREACHABLE();
}
