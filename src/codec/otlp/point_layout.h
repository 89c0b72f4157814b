/* point_layout.h: the field numbers that differ between OTLP's kinds of data point. */
#pragma once

#include "model/metric.h"

typedef struct {
    uint32_t attributes, flags, exemplars; /* A summary has no exemplars. */
} point_layout;

static inline point_layout point_layout_of(metric_type type) {
    static const point_layout layouts[] = {
        [METRIC_GAUGE] = {.attributes = 7, .flags = 8, .exemplars = 5},
        [METRIC_SUM] = {.attributes = 7, .flags = 8, .exemplars = 5},
        [METRIC_HISTOGRAM] = {.attributes = 9, .flags = 10, .exemplars = 8},
        [METRIC_EXPONENTIAL] = {.attributes = 1, .flags = 10, .exemplars = 11},
        [METRIC_SUMMARY] = {.attributes = 7, .flags = 8},
    };
    return layouts[type];
}
