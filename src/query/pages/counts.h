/* counts.h: the queries that only count: the rows of each service, rows over time, and which metrics there are. */
#pragma once

#include "query/chart.h"

typedef struct {
    slice name, namespace;
    uint64_t rows[SIGNAL_COUNT];
} service_row;

#define QUERY_ALL_SIGNALS ((1u << SIGNAL_COUNT) - 1)

/* Counts the rows of each service, and lists the services by name. `signals` has the bit `1 << signal` for each signal
 * to be counted. It sets the query's `filter_is_shared`. */
bool query_services(query *q, unsigned signals, service_row **rows, size_t *count, error *err);

/* Finds whether the project has any row at all, whatever the query's range and filter. */
bool query_has_data(query *q, bool *any, error *err);

/* Counts the logs in each step, with a series for each level of severity. */
bool query_log_chart(query *q, chart *out, uint64_t *total, error *err);

/* Counts the spans in each step, as one series without labels. */
bool query_span_chart(query *q, chart *out, uint64_t *total, error *err);

/* Lists the metrics that have a point in the range, by name. One name may be listed with several types or units. */
bool query_metric_list(query *q, metric **rows, size_t *count, error *err);
