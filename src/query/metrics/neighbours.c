#include "query/metrics/neighbours.h"

#include <stdlib.h>

/* A fine scan has at most this many steps, unless those would be longer than an hour. */
#define FINE_STEPS_MAX 1500

bool neighbours_scan(query *q, const scan *points, int64_t from_ns, int64_t to_ns, downsample_sink *sink, error *err) {
    scan outside = *points;
    outside.from_ns = MAX(from_ns, 0);
    outside.to_ns = to_ns;
    outside.step_ns = 0;
    outside.caveats = &(scan_caveats){0};
    if (outside.from_ns >= outside.to_ns) return true;
    return engine_scan_downsamples(q->engine, &outside, sink, err);
}

int64_t neighbours_from_ns(const scan *points) {
    return MAX(points->from_ns - points->from_ns % HOUR_NS - NEIGHBOURS_NEAR_NS, 0);
}

int64_t neighbours_to_ns(const scan *points) {
    return time_plus(clock_round_up(points->to_ns, HOUR_NS), NEIGHBOURS_NEAR_NS);
}

bool neighbours_scan_near(query *q, const scan *points, downsample_sink *sink, error *err) {
    return neighbours_scan(q, points, neighbours_from_ns(points), points->from_ns, sink, err) &&
           neighbours_scan(q, points, points->to_ns, neighbours_to_ns(points), sink, err);
}

/* Chooses the step of a fine scan from the widths that summaries have. */
static int64_t fine_step_ns(int64_t span_ns) {
    if (span_ns <= FINE_STEPS_MAX * MINUTE_NS) return MINUTE_NS;
    return span_ns <= FINE_STEPS_MAX * (5 * MINUTE_NS) ? 5 * MINUTE_NS : HOUR_NS;
}

bool neighbours_scan_finely(query *q, const scan *points, int64_t first_ns, int64_t last_ns, downsample_sink *sink,
                            error *err) {
    scan fine = *points;
    fine.step_ns = fine_step_ns(last_ns - first_ns);
    fine.from_ns = MAX(points->from_ns, first_ns - first_ns % fine.step_ns);
    fine.to_ns = MIN(points->to_ns, time_plus(last_ns - last_ns % fine.step_ns, fine.step_ns));
    fine.caveats = &(scan_caveats){0};
    if (fine.from_ns >= fine.to_ns) return true;
    return engine_scan_downsamples(q->engine, &fine, sink, err);
}

int time_compare(const void *a, const void *b) { return COMPARE(*(const int64_t *)a, *(const int64_t *)b); }

int64_t duration_median_ns(duration_median m) {
    size_t count = MIN(m.count, COUNT(m.latest_ns));
    qsort(m.latest_ns, count, sizeof *m.latest_ns, time_compare);
    return count ? MIN(m.latest_ns[(count - 1) / 2], INTERVAL_MAX_NS) : 0;
}
