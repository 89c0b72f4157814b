/* metric.h: metrics, their series and their data points. */
#pragma once

#include "model/record.h"

/* The numbers are those of the fields of OTLP's Metric. */
typedef enum {
    METRIC_GAUGE = 5,
    METRIC_SUM = 7,
    METRIC_HISTOGRAM = 9,
    METRIC_EXPONENTIAL = 10,
    METRIC_SUMMARY = 11,
} metric_type;

/* The numbers are OTLP's. */
typedef enum { TEMPORALITY_NONE = 0, TEMPORALITY_DELTA = 1, TEMPORALITY_CUMULATIVE = 2 } metric_temporality;

/* The other fields of OTLP's Metric, and those of the message that holds its data. */
enum { METRIC_NAME = 1, METRIC_DESCRIPTION = 2, METRIC_UNIT = 3, METRIC_METADATA = 12 };
enum { METRIC_DATA_POINTS = 1, METRIC_DATA_TEMPORALITY = 2, METRIC_DATA_MONOTONIC = 3 };

static inline bool metric_is_data_tag(uint32_t tag) {
    return tag == PB_LEN(METRIC_GAUGE) || tag == PB_LEN(METRIC_SUM) || tag == PB_LEN(METRIC_HISTOGRAM) ||
           tag == PB_LEN(METRIC_EXPONENTIAL) || tag == PB_LEN(METRIC_SUMMARY);
}

typedef struct {
    slice encoded; /* A Metric message without data points. */
    slice name, unit, description;
    metric_type type;
    metric_temporality temporality;
    bool monotonic;
} metric;

/* Fills in a metric from its message, which it borrows. */
void metric_init(metric *m, slice encoded);
const char *metric_type_name(metric_type type);
static inline bool metric_is_number(const metric *m) { return m->type == METRIC_GAUGE || m->type == METRIC_SUM; }

typedef struct {
    hash128 id; /* A hash of the source, the metric's name, unit and type, and the attributes. */
    const source *source;
    const metric *metric;
    slice attributes; /* A KeyValueList message. */
} series;

/* A series' id is worked out in two steps, because all series of one source and metric share the first. */
hash128 series_metric_id(const source *from, const metric *m);
hash128 series_id(hash128 stream_id, slice attributes);

static inline value_walk series_attributes(const series *s) { return value_walk_field(s->attributes, 1); }

#define POINT_NO_VALUE 1u /* A bit of `flags`, as in OTLP. */

/* What a plain number's point does not need. */
typedef struct {
    uint32_t flags;
    uint64_t count;  /* Observations in a histogram or summary. */
    slice buckets;   /* Its data point message with only the buckets or quantiles, the minimum and the maximum. */
    slice exemplars; /* A message of Exemplars in field 1. */
} point_extra;

typedef struct {
    int64_t time_ns;  /* Always above 0. */
    int64_t start_ns; /* 0 if unknown. */
    const series *series;
    value value;              /* An integer or a double; for a histogram or summary its sum. Empty if not sent. */
    const point_extra *extra; /* Never NULL for a histogram or summary. */
} point;

/* The fields of `buckets`, by OTLP's numbers. */
enum { HISTOGRAM_COUNTS = 6, HISTOGRAM_BOUNDS = 7, HISTOGRAM_MIN = 11, HISTOGRAM_MAX = 12 };
enum {
    EXPONENTIAL_SCALE = 6,
    EXPONENTIAL_ZERO_COUNT = 7,
    EXPONENTIAL_POSITIVE = 8,
    EXPONENTIAL_NEGATIVE = 9,
    EXPONENTIAL_MIN = 12,
    EXPONENTIAL_MAX = 13,
    EXPONENTIAL_ZERO_THRESHOLD = 14,
    EXPONENTIAL_SIDE_OFFSET = 1,
    EXPONENTIAL_SIDE_COUNTS = 2,
};
enum { SUMMARY_QUANTILES = 6, QUANTILE_RANK = 1, QUANTILE_VALUE = 2 };
enum {
    EXEMPLAR_TIME = 2,
    EXEMPLAR_DOUBLE = 3,
    EXEMPLAR_SPAN_ID = 4,
    EXEMPLAR_TRACE_ID = 5,
    EXEMPLAR_INT = 6,
    EXEMPLAR_ATTRIBUTES = 7,
};

/* Returns a point's value as a double, or NaN if it has none. */
static inline double point_number(const point *p) {
    if (p->value.type == VALUE_DOUBLE) return p->value.real;
    return p->value.type == VALUE_INT ? (double)p->value.integer : __builtin_nan("");
}

/* A gap is a point without a value. It is stored like any other, and no aggregation takes it for a value. */
static inline bool point_is_gap(const point *p) {
    if (p->extra && (p->extra->flags & POINT_NO_VALUE)) return true;
    return metric_is_number(p->series->metric) && __builtin_isnan(point_number(p));
}

/* A stale marker is a gap by which a sender says that the series is gone. A gap with exemplars only carries those. */
static inline bool point_is_marker(const point *p) {
    return p->extra && (p->extra->flags & POINT_NO_VALUE) && p->extra->exemplars.len == 0;
}
