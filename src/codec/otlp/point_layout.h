/* point_layout.h: the field numbers that differ between OTLP's kinds of data point. */
#pragma once

#include "model/metric.h"

typedef struct {
    uint32_t attributes, flags, exemplars; /* A summary has no exemplars. */
} point_layout;

static inline point_layout point_layout_of(metric_type type) {
    static const point_layout layouts[] = {
        [METRIC_GAUGE] = {7, 8, 5},         [METRIC_SUM] = {7, 8, 5},     [METRIC_HISTOGRAM] = {9, 10, 8},
        [METRIC_EXPONENTIAL] = {1, 10, 11}, [METRIC_SUMMARY] = {7, 8, 0},
    };
    return layouts[type];
}
