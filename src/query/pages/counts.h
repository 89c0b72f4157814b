/* counts.h: the questions that only count: services, rows over time, and which metrics there are. */
#pragma once

#include "query/chart.h"

typedef struct {
    slice name, namespace;
    uint64_t rows[SIGNAL_COUNT];
} service_row;

#define QUERY_ALL_SIGNALS ((1u << SIGNAL_COUNT) - 1)
/* `signals` has a bit for each that is to be counted. */
bool query_services(query *q, unsigned signals, service_row **rows, size_t *count, error *err);
/* Whether the project has any row at all, whatever the range and the filter. */
bool query_has_data(query *q, bool *any, error *err);
bool query_log_chart(query *q, chart *out, uint64_t *total, error *err);
/* One series, without labels. */
bool query_span_chart(query *q, chart *out, uint64_t *total, error *err);
bool query_metric_list(query *q, metric **rows, size_t *count, error *err);
