#include "model/views/views.h"

const char *sql_type_name(sql_type type) {
    static const char *const names[SQL_TYPE_COUNT] = {"text", "integer", "real", "boolean", "timestamp", "json"};
    return names[type];
}

static const view_column spans[] = {
    {"time", SQL_TIMESTAMP, CELL_TIME},
    {"service", SQL_TEXT, CELL_SERVICE},
    {"name", SQL_TEXT, CELL_SPAN_NAME},
    {"kind", SQL_TEXT, CELL_KIND},
    {"status", SQL_TEXT, CELL_STATUS},
    {"status_message", SQL_TEXT, CELL_STATUS_MESSAGE},
    {"duration_ms", SQL_REAL, CELL_DURATION_MS},
    {"endpoint", SQL_TEXT, CELL_ENDPOINT},
    {"task", SQL_TEXT, CELL_TASK},
    {"trace_id", SQL_TEXT, CELL_TRACE_ID},
    {"span_id", SQL_TEXT, CELL_SPAN_ID},
    {"parent_span_id", SQL_TEXT, CELL_PARENT_ID},
    {"attributes", SQL_JSON, CELL_RECORD_ATTRIBUTES},
    {"resource", SQL_JSON, CELL_RESOURCE},
    {"scope", SQL_JSON, CELL_SCOPE},
    {"events", SQL_JSON, CELL_EVENTS},
    {"links", SQL_JSON, CELL_LINKS},
    {"start_unix_nano", SQL_INTEGER, CELL_TIME_NS},
    {"duration_ns", SQL_INTEGER, CELL_DURATION_NS},
    {"trace_state", SQL_TEXT, CELL_TRACE_STATE},
    {"flags", SQL_INTEGER, CELL_FLAGS},
};

static const view_column logs[] = {
    {"time", SQL_TIMESTAMP, CELL_TIME},
    {"service", SQL_TEXT, CELL_SERVICE},
    {"severity", SQL_TEXT, CELL_SEVERITY},
    {"body", SQL_TEXT, CELL_BODY},
    {"event_name", SQL_TEXT, CELL_EVENT_NAME},
    {"trace_id", SQL_TEXT, CELL_TRACE_ID},
    {"span_id", SQL_TEXT, CELL_SPAN_ID},
    {"attributes", SQL_JSON, CELL_RECORD_ATTRIBUTES},
    {"resource", SQL_JSON, CELL_RESOURCE},
    {"scope", SQL_JSON, CELL_SCOPE},
    {"severity_number", SQL_INTEGER, CELL_SEVERITY_NUMBER},
    {"severity_text", SQL_TEXT, CELL_SEVERITY_TEXT},
    {"time_unix_nano", SQL_INTEGER, CELL_TIME_NS},
    {"observed_time_unix_nano", SQL_INTEGER, CELL_OBSERVED_NS},
    {"flags", SQL_INTEGER, CELL_FLAGS},
};

static const view_column metrics[] = {
    {"time", SQL_TIMESTAMP, CELL_TIME},
    {"service", SQL_TEXT, CELL_SERVICE},
    {"name", SQL_TEXT, CELL_METRIC_NAME},
    {"type", SQL_TEXT, CELL_METRIC_TYPE},
    {"unit", SQL_TEXT, CELL_UNIT},
    {"value", SQL_REAL, CELL_VALUE},
    {"count", SQL_INTEGER, CELL_OBSERVATIONS},
    {"sum", SQL_REAL, CELL_SUM},
    {"min", SQL_REAL, CELL_MIN},
    {"max", SQL_REAL, CELL_MAX},
    {"buckets", SQL_JSON, CELL_BUCKETS},
    {"quantiles", SQL_JSON, CELL_QUANTILES},
    {"attributes", SQL_JSON, CELL_SERIES_ATTRIBUTES},
    {"resource", SQL_JSON, CELL_RESOURCE},
    {"scope", SQL_JSON, CELL_SCOPE},
    {"series_id", SQL_TEXT, CELL_SERIES_ID},
    {"temporality", SQL_TEXT, CELL_TEMPORALITY},
    {"monotonic", SQL_BOOLEAN, CELL_MONOTONIC},
    {"exemplars", SQL_JSON, CELL_EXEMPLARS},
    {"value_int", SQL_INTEGER, CELL_VALUE_INT},
    {"time_unix_nano", SQL_INTEGER, CELL_TIME_NS},
    {"start_unix_nano", SQL_INTEGER, CELL_START_NS},
    {"flags", SQL_INTEGER, CELL_FLAGS},
};

const sql_view sql_views[SIGNAL_COUNT] = {
    [SIGNAL_SPANS] = {spans, COUNT(spans)},
    [SIGNAL_LOGS] = {logs, COUNT(logs)},
    [SIGNAL_METRICS] = {metrics, COUNT(metrics)},
};
