/* internal.h: what the parts of the conversion share about remote write's messages. It is private to this folder. */
#pragma once

#include <math.h>

#include "base/pb.h"

/* The NaN that says that a series has ended. */
#define PROMETHEUS_STALE_BITS UINT64_C(0x7FF0000000000002)

/* Prometheus counts in doubles. Returns false if this one is not a count. */
static inline bool prometheus_to_count(double number, uint64_t *count) {
    if (!(number >= 0 && number < 0x1p63)) return false;
    *count = (uint64_t)llround(number);
    return true;
}
