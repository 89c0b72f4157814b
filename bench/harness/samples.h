/* samples.h: percentiles of repeated measurements, which are kept as an array of doubles in a buffer. */
#pragma once

#include <math.h>
#include <time.h>

#include "base/buffer.h"
#include "base/clock.h"

/* Reads one of the clocks that count the CPU time of this process or thread. */
static inline double samples_cpu_seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / SECOND_NS;
}

static inline void samples_add(buffer *samples, double sample) { BUFFER_PUSH(samples, sample); }

static inline int samples_compare(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* Sorts the samples and returns a percentile by nearest rank: 0 gives the least, 50 the median and 100 the greatest. It
 * returns NaN if there are none. */
static inline double samples_percentile(buffer *samples, size_t percent) {
    size_t count = BUFFER_COUNT(samples, double);
    if (!count) return NAN;
    buffer_sort(samples, sizeof(double), samples_compare);
    return BUFFER_ITEMS(samples, double)[MAX((count * percent + 99) / 100, 1) - 1];
}
