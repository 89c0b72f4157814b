/* fields.h: OTLP's numbers for the envelope, and for the fields that rows hold in members of their own. */
#pragma once

/* The same numbers serve ResourceSpans, ScopeSpans and their like for logs and metrics. */
enum { REQUEST_RESOURCES = 1, GROUP_HEAD = 1, GROUP_ITEMS = 2, GROUP_SCHEMA_URL = 3 };
/* This field is our own, in the pages of a migration: docs/formats/migration.md. */
enum { REQUEST_EARLIER_ROWS = 1000 };

enum {
    SPAN_FIELD_TRACE_ID = 1,
    SPAN_FIELD_SPAN_ID = 2,
    SPAN_FIELD_PARENT_ID = 4,
    SPAN_FIELD_NAME = 5,
    SPAN_FIELD_KIND = 6,
    SPAN_FIELD_START = 7,
    SPAN_FIELD_END = 8,
    SPAN_FIELD_ATTRIBUTES = 9,
    SPAN_FIELD_FLAGS = 16,
    STATUS_FIELD_CODE = 3,
};

enum {
    LOG_FIELD_TIME = 1,
    LOG_FIELD_SEVERITY = 2,
    LOG_FIELD_SEVERITY_TEXT = 3,
    LOG_FIELD_ATTRIBUTES = 6,
    LOG_FIELD_FLAGS = 8,
    LOG_FIELD_TRACE_ID = 9,
    LOG_FIELD_SPAN_ID = 10,
    LOG_FIELD_OBSERVED = 11,
    LOG_FIELD_EVENT_NAME = 12,
};

enum {
    POINT_FIELD_START = 2,
    POINT_FIELD_TIME = 3,
    POINT_FIELD_DOUBLE = 4, /* In a number point. */
    POINT_FIELD_INT = 6,
    POINT_FIELD_COUNT = 4, /* In a histogram or summary point. */
    POINT_FIELD_SUM = 5,
};
