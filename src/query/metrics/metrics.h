/* metrics.h: one metric over time. docs/metrics.md defines each aggregation for each type. */
#pragma once

#include "query/chart.h"

/* The alerts' journal stores a hash of these numbers (see rule_shape), so they never change. A new aggregation goes
 * just before AGG_DEFAULT, which no rule has. */
typedef enum {
    AGG_AVG = 0,
    AGG_MIN = 1,
    AGG_MAX = 2,
    AGG_SUM = 3,
    AGG_COUNT = 4,
    AGG_LAST = 5,
    AGG_INCREASE = 6,
    AGG_RATE = 7,
    AGG_P50 = 8,
    AGG_P90 = 9,
    AGG_P95 = 10,
    AGG_P99 = 11,
    AGG_DEFAULT, /* What suits the metric's type. */
} metric_agg;

/* The API's name for each aggregation. AGG_DEFAULT has none. */
extern const char *const metric_agg_names[AGG_DEFAULT];

static inline bool metric_agg_is_percentile(metric_agg agg) {
    return agg == AGG_P50 || agg == AGG_P90 || agg == AGG_P95 || agg == AGG_P99;
}

typedef struct {
    slice name;
    metric_agg agg; /* query_metric replaces AGG_DEFAULT with its choice, unless the range has nothing to show. */
    slice by;       /* A list of keys. */
    /* An alert rule, whose range is one bucket, sets this to its window; charts leave it 0. A series' increase then
     * covers no more time than this, so the point after a gap brings only its share of the gap. Also, the rate of
     * deltas falls once they stop. */
    int64_t window_ns;

    /* query_metric sets these from the first series that it sees. The unit is among the query's results. */
    bool has_series, is_distribution;
    slice unit;
} metric_options;

/* Charts a metric over the query's range, at its step. The chart lives in the query's results. */
bool query_metric(query *q, metric_options *asked, chart *out, error *err);
