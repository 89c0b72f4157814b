/* internal.h: what the parts of the conversion share about remote write's messages. For this folder only. */
#pragma once

#include <math.h>

#include "base/pb.h"

/* The NaN that says that a series has ended. */
#define STALE_BITS UINT64_C(0x7FF0000000000002)

/* Prometheus counts in doubles. False if this one is no count. */
static inline bool wire_count(double number, uint64_t *count) {
    if (!(number >= 0 && number < 0x1p63)) return false;
    *count = (uint64_t)llround(number);
    return true;
}
