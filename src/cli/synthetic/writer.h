/* writer.h: writes OTLP requests in protobuf, as a sender does. Check the buffer once at the end. */
#pragma once

#include "base/pb.h"

/* OTLP's field numbers. */
enum { SPAN_TRACE_ID = 1, SPAN_ID = 2, SPAN_PARENT_ID = 4, SPAN_NAME = 5, SPAN_KIND = 6, SPAN_START = 7, SPAN_END = 8 };
enum { SPAN_ATTRIBUTE = 9, SPAN_EVENT = 11, SPAN_STATUS = 15, STATUS_CODE = 3 };
enum { EVENT_TIME = 1, EVENT_NAME = 2, EVENT_ATTRIBUTE = 3 };
enum { LOG_TIME = 1, LOG_SEVERITY = 2, LOG_SEVERITY_TEXT = 3, LOG_BODY = 5, LOG_ATTRIBUTE = 6 };
enum { LOG_TRACE_ID = 9, LOG_SPAN_ID = 10 };
enum { POINT_START = 2, POINT_TIME = 3, POINT_DOUBLE = 4, POINT_INT = 6, POINT_ATTRIBUTE = 7 };
enum { RESOURCE_ATTRIBUTE = 1, VALUE_STRING = 1, VALUE_INT = 3 };

enum { KIND_INTERNAL = 1, KIND_SERVER = 2, KIND_CLIENT = 3, KIND_PRODUCER = 4, KIND_CONSUMER = 5, STATUS_ERROR = 2 };
enum { SEVERITY_DEBUG = 5, SEVERITY_INFO = 9, SEVERITY_WARN = 13, SEVERITY_ERROR = 17 };

/* The three signals wrap their records in a resource and a scope with the same field numbers. */
enum { REQUEST_GROUP = 1, GROUP_RESOURCE = 1, GROUP_SCOPE = 2, SCOPE_IDENTITY = 1, SCOPE_RECORD = 2 };
enum {
    METRIC_NAME = 1,
    METRIC_DESCRIPTION = 2,
    METRIC_UNIT = 3,
    METRIC_GAUGE = 5,
    METRIC_SUM = 7,
    METRIC_HISTOGRAM = 9
};
enum { DATA_POINT = 1, SUM_TEMPORALITY = 2, SUM_MONOTONIC = 3 };
enum { TEMPORALITY_CUMULATIVE = 2 };

/* One resource and one scope. Their records are what is written between the two calls. */
typedef struct {
    size_t group, scope;
} synth_envelope;
synth_envelope synth_begin_envelope(slice resource, const char *scope, buffer *out);
void synth_end_envelope(synth_envelope begun, buffer *out);

/* These two append an attribute, as the field `field` of whatever is being written. */
void synth_put_string(buffer *out, uint32_t field, const char *key, const char *value);
void synth_put_int(buffer *out, uint32_t field, const char *key, uint64_t value);

/* A string attribute, whose value is what is written between the two calls. */
typedef struct {
    size_t pair, value, text;
} synth_string;
synth_string synth_begin_string(buffer *out, uint32_t field, const char *key);
void synth_end_string(buffer *out, synth_string begun);

/* Appends a number in decimal digits. */
void synth_put_number(uint64_t number, buffer *out);
/* Returns the name of one of the four severities above. */
slice synth_severity_text(uint8_t severity);
