/* native_histogram.h: Prometheus' native histograms, which are OTLP's exponential ones in another spelling. */
#pragma once

#include "base/buffer.h"

typedef struct {
    int64_t time_ms;
    bool stale;          /* Whether it marks the end of its series. */
    const char *problem; /* Why it has no equivalent, or NULL. */
} native_histogram_info;

/* Appends the fields of an ExponentialHistogramDataPoint, except for its attributes, times and flags. It appends
 * nothing if the histogram is stale or has a problem. Returns false if `message` is malformed. */
bool native_histogram_convert(slice message, buffer *out, native_histogram_info *info);
