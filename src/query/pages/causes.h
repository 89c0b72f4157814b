/* causes.h: finds why a span failed, from the spans under it and their logs. docs/api.md gives the rules. */
#pragma once

#include "query/records.h"

/* One query asks about at most this many spans. Each takes a term of a filter. */
#define CAUSES_MAX 100

/* What a cause was taken from: an exception, an error log, or the status of a span. */
typedef enum { CAUSE_EXCEPTION, CAUSE_LOG, CAUSE_STATUS } cause_source;

typedef struct {
    span_key failed;     /* The span that was asked about. */
    span_id span;        /* The span where the failure began, which may be that one itself. */
    slice service, name; /* They are those of `span`. */
    cause_source source;
    slice type, message; /* Only an exception has a type. Both may be empty. */
} failure_cause;

/* Finds the causes of some failed spans. It reads the spans and logs of their traces that are in the query's range, and
 * ignores its filter. A span that is not among them, or did not fail, gets no cause. */
bool query_causes(query *q, const span_key *failed, size_t failed_count, failure_cause **causes, size_t *count,
                  error *err);

/* Takes a trace's spans, oldest first, and finds the one where the failure of its root began. It gives NULL if the root
 * did not fail. */
bool query_trace_cause(query *q, const record_list *spans, const record **out, error *err);
