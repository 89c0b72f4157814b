/* page_query.h: one request to the read API, in a form that gives both its URL and the rows that it is about. */
#pragma once

#include "workload/workload.h"

/* The entries of a list when the request gives no limit. */
#define QUESTION_LIMIT 50

typedef enum {
    ASK_ENDPOINTS,
    ASK_LATENCY_CHART, /* Of the 95th percentile. */
    ASK_ISSUES,
    ASK_NEWEST, /* Spans or logs. */
    ASK_TRACE,
    ASK_LOG_CHART,
    ASK_METRIC, /* The average of a gauge, or the rate of a counter. */
} question_kind;

typedef enum {
    WHERE_ANY,
    WHERE_SEVERE, /* Logs of ERROR and above. */
    WHERE_WORD,   /* The body's fixed text has `word`. */
    /* The rest compare a row with `sample`. */
    WHERE_CODE,
    WHERE_TAG,
    WHERE_ID,
    WHERE_TRACE,
} question_filter;

typedef struct {
    question_kind kind;
    question_filter where;
    int64_t from_ns, to_ns;
    int64_t step_ns; /* 0 leaves it to the server. */
    const char *word;
    workload_row sample;
    const workload_item *metric; /* Any one of its series. */
    bool by_service;
} question;

/* The path and query. */
void question_put_url(const question *q, const workload *w, buffer *out);
/* Whether the rows of an item can be part of the answer. */
bool question_takes_item(const question *q, const workload_item *item);

/* Whether a row of such an item passes the filter. Its time is not looked at. */
static inline bool question_takes_row(const question *q, const workload_row *row) {
    if (q->kind == ASK_ISSUES && !row->exception) return false;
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
