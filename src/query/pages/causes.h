/* causes.h: why a span failed, by the spans under it and their logs. docs/api.md gives the rules. */
#pragma once

#include "query/records.h"

/* In one question. Each takes a term of a filter. */
#define CAUSES_MAX 100

typedef enum { CAUSE_EXCEPTION, CAUSE_LOG, CAUSE_STATUS } cause_source;

typedef struct {
    span_key failed;
    span_id span;        /* Where the failure began, which may be the failed span itself. */
    slice service, name; /* Of that span. */
    cause_source source;
    slice type, message; /* Only an exception has a type. Both may be empty. */
} failure_cause;

/* Reads the spans and logs of those traces that are in the query's range, and ignores its filter. A span that is not
 * among them, or did not fail, gets no cause. */
bool query_causes(query *q, const span_key *failed, size_t failed_count, failure_cause **causes, size_t *count,
                  error *err);

/* Of a trace's spans, oldest first: the one where the failure of its root began, or NULL if its root did not fail. */
bool query_trace_cause(query *q, const record_list *spans, const record **out, error *err);
