/* levels.h: the levels of messages in an export request, for code that walks down to its rows without decoding them. */
#pragma once

#include "codec/otlp/fields.h"
#include "model/metric.h"
#include "model/signal.h"

/* Spans and logs lie in a scope. Data points lie two levels further down, in the data of a metric. */
typedef enum { IN_REQUEST, IN_RESOURCE, IN_SCOPE, IN_METRIC, IN_DATA } request_level;

/* Returns whether a field of a message at `level` is a row, or has rows somewhere inside it. */
static inline bool level_leads_to_rows(request_level level, uint32_t tag) {
    switch (level) {
    case IN_REQUEST: return tag == PB_LEN(REQUEST_RESOURCES);
    case IN_RESOURCE:
    case IN_SCOPE: return tag == PB_LEN(GROUP_ITEMS);
    case IN_METRIC: return metric_is_data_tag(tag);
    case IN_DATA: return tag == PB_LEN(METRIC_DATA_POINTS);
    }
    UNREACHABLE();
}

/* Returns the level of the messages whose fields are the rows of a signal. */
static inline request_level level_of_rows(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return IN_SCOPE;
    case SIGNAL_METRICS: return IN_DATA;
    }
    UNREACHABLE();
}

/* Returns the next level down. There is none below IN_DATA. */
static inline request_level level_below(request_level level) {
    switch (level) {
    case IN_REQUEST: return IN_RESOURCE;
    case IN_RESOURCE: return IN_SCOPE;
    case IN_SCOPE: return IN_METRIC;
    case IN_METRIC: return IN_DATA;
    case IN_DATA: break;
    }
    UNREACHABLE();
}
