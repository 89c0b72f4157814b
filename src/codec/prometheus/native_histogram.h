/* native_histogram.h: Prometheus' native histograms, which are OTLP's exponential ones in another spelling. */
#pragma once

#include "base/buffer.h"

typedef struct {
    int64_t time_ms;
    bool stale;
    const char *problem; /* Why it has no equivalent, or NULL. */
} native_facts;

/* Appends the fields of an ExponentialHistogramDataPoint, but for its attributes, times and flags. False if `message`
 * is malformed. */
bool native_convert(slice message, buffer *out, native_facts *facts);
