/* trace_spans.h: reads the spans of some requests' traces in one scan, and keeps just what a critical path needs. */
#pragma once

#include "base/table.h"
#include "query/traces/peers.h"
#include "query/traces/request_sample.h"

/* What the spans of one part have in common. */
typedef struct {
    slice key;           /* It differs for each label, and holds the texts below. */
    slice service, name; /* The service is given by its id: see service_names.h. */
    span_kind kind;
    work_category category;
} span_label;

/* Appends the key of a span's label. */
void span_label_write_key(buffer *out, const record *span);
/* Fills in a label from its key, which it borrows. */
span_label span_label_of_key(slice key);

typedef struct {
    const drawn_request *trace; /* The first of the requests that are in its trace. */
    span_id id, parent;
    int64_t time_ns, end_ns;
    uint64_t seq;
    uint64_t resource; /* A hash of its resource. Spans with the same have the same clock. */
    const span_label *label;
    bool failed;
} trace_span;

typedef struct {
    buffer spans; /* Each trace_span, in no order. */
    table labels;
    /* The traces have more spans than may be kept. If the requests are of several traces, no span is then kept, and
     * otherwise those that start nearest to the start of a request. */
    bool too_many;
} trace_spans;

/* Reads the traces of at least one request, in the order of a request_sample. Free the spans even if this fails. */
bool trace_spans_read(query *q, const drawn_request *requests, size_t count, trace_spans *out, error *err);
void trace_spans_free(trace_spans *t);
