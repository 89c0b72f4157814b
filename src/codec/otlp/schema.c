#include "codec/otlp/schema.h"

/* clang-format off */
#define FIELDS(...) {(const schema_field[]){__VA_ARGS__}, COUNT(((const schema_field[]){__VA_ARGS__}))}
#define NAMES(...) .names = (const char *const[]){__VA_ARGS__}, .count = COUNT(((const char *const[]){__VA_ARGS__}))

#define FIELD(how_many, kind, json_name, n) \
    .name = SLICE_INIT(json_name), .number = (n), .type = SCHEMA_##kind, .label = SCHEMA_##how_many
#define SCALAR(how_many, kind, json_name, n) {FIELD(how_many, kind, json_name, n)}
#define NESTED(how_many, inner, json_name, n) {FIELD(how_many, MESSAGE, json_name, n), .message = &(inner)}
#define ENUM(values, json_name, n) {FIELD(SINGLE, ENUM, json_name, n), .enumeration = &(values)}

static const schema_message array_value = FIELDS(NESTED(REPEATED, schema_any_value, "values", 1));

static const schema_message key_value = FIELDS(
    SCALAR(SINGLE, STRING, "key", 1),
    NESTED(SINGLE, schema_any_value, "value", 2));

static const schema_message key_value_list = FIELDS(NESTED(REPEATED, key_value, "values", 1));

const schema_message schema_any_value = FIELDS(
    SCALAR(ONEOF, STRING, "stringValue", 1),
    SCALAR(ONEOF, BOOL, "boolValue", 2),
    SCALAR(ONEOF, INT64, "intValue", 3),
    SCALAR(ONEOF, DOUBLE, "doubleValue", 4),
    NESTED(ONEOF, array_value, "arrayValue", 5),
    NESTED(ONEOF, key_value_list, "kvlistValue", 6),
    SCALAR(ONEOF, BYTES, "bytesValue", 7));

static const schema_message entity_ref = FIELDS(
    SCALAR(SINGLE, STRING, "schemaUrl", 1),
    SCALAR(SINGLE, STRING, "type", 2),
    SCALAR(REPEATED, STRING, "idKeys", 3),
    SCALAR(REPEATED, STRING, "descriptionKeys", 4));

static const schema_message resource = FIELDS(
    NESTED(REPEATED, key_value, "attributes", 1),
    SCALAR(SINGLE, UINT32, "droppedAttributesCount", 2),
    NESTED(REPEATED, entity_ref, "entityRefs", 3));

static const schema_message scope = FIELDS(
    SCALAR(SINGLE, STRING, "name", 1),
    SCALAR(SINGLE, STRING, "version", 2),
    NESTED(REPEATED, key_value, "attributes", 3),
    SCALAR(SINGLE, UINT32, "droppedAttributesCount", 4));

/* Traces. */

static const schema_enum span_kind = {.prefix = "SPAN_KIND_", NAMES(
    "UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER")};

static const schema_enum status_code = {.prefix = "STATUS_CODE_", NAMES(
    "UNSET", "OK", "ERROR")};

static const schema_message event = FIELDS(
    SCALAR(SINGLE, FIXED64, "timeUnixNano", 1),
    SCALAR(SINGLE, STRING, "name", 2),
    NESTED(REPEATED, key_value, "attributes", 3),
    SCALAR(SINGLE, UINT32, "droppedAttributesCount", 4));

static const schema_message span_link = FIELDS(
    SCALAR(SINGLE, TRACE_ID, "traceId", 1),
    SCALAR(SINGLE, SPAN_ID, "spanId", 2),
    SCALAR(SINGLE, STRING, "traceState", 3),
    NESTED(REPEATED, key_value, "attributes", 4),
    SCALAR(SINGLE, UINT32, "droppedAttributesCount", 5),
    SCALAR(SINGLE, FIXED32, "flags", 6));

static const schema_message status = FIELDS(
    SCALAR(SINGLE, STRING, "message", 2),
    ENUM(status_code, "code", 3));

static const schema_message span = FIELDS(
    SCALAR(SINGLE, TRACE_ID, "traceId", 1),
    SCALAR(SINGLE, SPAN_ID, "spanId", 2),
    SCALAR(SINGLE, STRING, "traceState", 3),
    SCALAR(SINGLE, SPAN_ID, "parentSpanId", 4),
    SCALAR(SINGLE, STRING, "name", 5),
    ENUM(span_kind, "kind", 6),
    SCALAR(SINGLE, FIXED64, "startTimeUnixNano", 7),
    SCALAR(SINGLE, FIXED64, "endTimeUnixNano", 8),
    NESTED(REPEATED, key_value, "attributes", 9),
    SCALAR(SINGLE, UINT32, "droppedAttributesCount", 10),
    NESTED(REPEATED, event, "events", 11),
    SCALAR(SINGLE, UINT32, "droppedEventsCount", 12),
    NESTED(REPEATED, span_link, "links", 13),
    SCALAR(SINGLE, UINT32, "droppedLinksCount", 14),
    NESTED(SINGLE, status, "status", 15),
    SCALAR(SINGLE, FIXED32, "flags", 16));

/* Logs. */

static const schema_enum severity = {.prefix = "SEVERITY_NUMBER_", NAMES(
    "UNSPECIFIED",
    "TRACE", "TRACE2", "TRACE3", "TRACE4",
    "DEBUG", "DEBUG2", "DEBUG3", "DEBUG4",
    "INFO", "INFO2", "INFO3", "INFO4",
    "WARN", "WARN2", "WARN3", "WARN4",
    "ERROR", "ERROR2", "ERROR3", "ERROR4",
    "FATAL", "FATAL2", "FATAL3", "FATAL4")};

static const schema_message log_record = FIELDS(
    SCALAR(SINGLE, FIXED64, "timeUnixNano", 1),
    ENUM(severity, "severityNumber", 2),
    SCALAR(SINGLE, STRING, "severityText", 3),
    NESTED(SINGLE, schema_any_value, "body", 5),
    NESTED(REPEATED, key_value, "attributes", 6),
    SCALAR(SINGLE, UINT32, "droppedAttributesCount", 7),
    SCALAR(SINGLE, FIXED32, "flags", 8),
    SCALAR(SINGLE, TRACE_ID, "traceId", 9),
    SCALAR(SINGLE, SPAN_ID, "spanId", 10),
    SCALAR(SINGLE, FIXED64, "observedTimeUnixNano", 11),
    SCALAR(SINGLE, STRING, "eventName", 12));

/* Metrics. */

static const schema_enum temporality = {.prefix = "AGGREGATION_TEMPORALITY_", NAMES(
    "UNSPECIFIED", "DELTA", "CUMULATIVE")};

static const schema_message exemplar = FIELDS(
    SCALAR(SINGLE, FIXED64, "timeUnixNano", 2),
    SCALAR(ONEOF, DOUBLE, "asDouble", 3),
    SCALAR(SINGLE, SPAN_ID, "spanId", 4),
    SCALAR(SINGLE, TRACE_ID, "traceId", 5),
    SCALAR(ONEOF, SFIXED64, "asInt", 6),
    NESTED(REPEATED, key_value, "filteredAttributes", 7));

static const schema_message number_point = FIELDS(
    SCALAR(SINGLE, FIXED64, "startTimeUnixNano", 2),
    SCALAR(SINGLE, FIXED64, "timeUnixNano", 3),
    SCALAR(ONEOF, DOUBLE, "asDouble", 4),
    NESTED(REPEATED, exemplar, "exemplars", 5),
    SCALAR(ONEOF, SFIXED64, "asInt", 6),
    NESTED(REPEATED, key_value, "attributes", 7),
    SCALAR(SINGLE, UINT32, "flags", 8));

static const schema_message histogram_point = FIELDS(
    SCALAR(SINGLE, FIXED64, "startTimeUnixNano", 2),
    SCALAR(SINGLE, FIXED64, "timeUnixNano", 3),
    SCALAR(SINGLE, FIXED64, "count", 4),
    SCALAR(SINGLE, DOUBLE, "sum", 5),
    SCALAR(REPEATED, FIXED64, "bucketCounts", 6),
    SCALAR(REPEATED, DOUBLE, "explicitBounds", 7),
    NESTED(REPEATED, exemplar, "exemplars", 8),
    NESTED(REPEATED, key_value, "attributes", 9),
    SCALAR(SINGLE, UINT32, "flags", 10),
    SCALAR(SINGLE, DOUBLE, "min", 11),
    SCALAR(SINGLE, DOUBLE, "max", 12));

static const schema_message buckets = FIELDS(
    SCALAR(SINGLE, SINT32, "offset", 1),
    SCALAR(REPEATED, UINT64, "bucketCounts", 2));

static const schema_message exponential_point = FIELDS(
    NESTED(REPEATED, key_value, "attributes", 1),
    SCALAR(SINGLE, FIXED64, "startTimeUnixNano", 2),
    SCALAR(SINGLE, FIXED64, "timeUnixNano", 3),
    SCALAR(SINGLE, FIXED64, "count", 4),
    SCALAR(SINGLE, DOUBLE, "sum", 5),
    SCALAR(SINGLE, SINT32, "scale", 6),
    SCALAR(SINGLE, FIXED64, "zeroCount", 7),
    NESTED(SINGLE, buckets, "positive", 8),
    NESTED(SINGLE, buckets, "negative", 9),
    SCALAR(SINGLE, UINT32, "flags", 10),
    NESTED(REPEATED, exemplar, "exemplars", 11),
    SCALAR(SINGLE, DOUBLE, "min", 12),
    SCALAR(SINGLE, DOUBLE, "max", 13),
    SCALAR(SINGLE, DOUBLE, "zeroThreshold", 14));

static const schema_message quantile = FIELDS(
    SCALAR(SINGLE, DOUBLE, "quantile", 1),
    SCALAR(SINGLE, DOUBLE, "value", 2));

static const schema_message summary_point = FIELDS(
    SCALAR(SINGLE, FIXED64, "startTimeUnixNano", 2),
    SCALAR(SINGLE, FIXED64, "timeUnixNano", 3),
    SCALAR(SINGLE, FIXED64, "count", 4),
    SCALAR(SINGLE, DOUBLE, "sum", 5),
    NESTED(REPEATED, quantile, "quantileValues", 6),
    NESTED(REPEATED, key_value, "attributes", 7),
    SCALAR(SINGLE, UINT32, "flags", 8));

static const schema_message gauge = FIELDS(NESTED(REPEATED, number_point, "dataPoints", 1));

static const schema_message sum = FIELDS(
    NESTED(REPEATED, number_point, "dataPoints", 1),
    ENUM(temporality, "aggregationTemporality", 2),
    SCALAR(SINGLE, BOOL, "isMonotonic", 3));

static const schema_message histogram = FIELDS(
    NESTED(REPEATED, histogram_point, "dataPoints", 1),
    ENUM(temporality, "aggregationTemporality", 2));

static const schema_message exponential_histogram = FIELDS(
    NESTED(REPEATED, exponential_point, "dataPoints", 1),
    ENUM(temporality, "aggregationTemporality", 2));

static const schema_message summary = FIELDS(NESTED(REPEATED, summary_point, "dataPoints", 1));

static const schema_message metric = FIELDS(
    SCALAR(SINGLE, STRING, "name", 1),
    SCALAR(SINGLE, STRING, "description", 2),
    SCALAR(SINGLE, STRING, "unit", 3),
    NESTED(ONEOF, gauge, "gauge", 5),
    NESTED(ONEOF, sum, "sum", 7),
    NESTED(ONEOF, histogram, "histogram", 9),
    NESTED(ONEOF, exponential_histogram, "exponentialHistogram", 10),
    NESTED(ONEOF, summary, "summary", 11),
    NESTED(REPEATED, key_value, "metadata", 12));

/* The envelopes. */

static const schema_message scope_spans = FIELDS(
    NESTED(SINGLE, scope, "scope", 1),
    NESTED(REPEATED, span, "spans", 2),
    SCALAR(SINGLE, STRING, "schemaUrl", 3));

static const schema_message resource_spans = FIELDS(
    NESTED(SINGLE, resource, "resource", 1),
    NESTED(REPEATED, scope_spans, "scopeSpans", 2),
    SCALAR(SINGLE, STRING, "schemaUrl", 3));

static const schema_message trace_request = FIELDS(NESTED(REPEATED, resource_spans, "resourceSpans", 1));

static const schema_message scope_logs = FIELDS(
    NESTED(SINGLE, scope, "scope", 1),
    NESTED(REPEATED, log_record, "logRecords", 2),
    SCALAR(SINGLE, STRING, "schemaUrl", 3));

static const schema_message resource_logs = FIELDS(
    NESTED(SINGLE, resource, "resource", 1),
    NESTED(REPEATED, scope_logs, "scopeLogs", 2),
    SCALAR(SINGLE, STRING, "schemaUrl", 3));

static const schema_message logs_request = FIELDS(NESTED(REPEATED, resource_logs, "resourceLogs", 1));

static const schema_message scope_metrics = FIELDS(
    NESTED(SINGLE, scope, "scope", 1),
    NESTED(REPEATED, metric, "metrics", 2),
    SCALAR(SINGLE, STRING, "schemaUrl", 3));

static const schema_message resource_metrics = FIELDS(
    NESTED(SINGLE, resource, "resource", 1),
    NESTED(REPEATED, scope_metrics, "scopeMetrics", 2),
    SCALAR(SINGLE, STRING, "schemaUrl", 3));

static const schema_message metrics_request = FIELDS(NESTED(REPEATED, resource_metrics, "resourceMetrics", 1));
/* clang-format on */

const schema_message *schema_request(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS: return &trace_request;
    case SIGNAL_LOGS: return &logs_request;
    case SIGNAL_METRICS: return &metrics_request;
    }
    UNREACHABLE();
}
