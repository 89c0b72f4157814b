/* timeline.h: adds up series as functions of time, for the aggregations that say what holds between points.
 *
 * A line of the chart may have many series. Each series gives stretches of time with a value: a rate, or a gauge. A
 * bucket's answer is the mean of their sum, over the part of the bucket that the range and the line's series cover. */
#pragma once

#include "query/chart.h"
#include "query/metrics/lifetimes.h"
#include "query/metrics/series_state.h"

/* Deltas that cover less than this share of their time come in bursts. */
#define TIMELINE_STEADY_SHARE 0.75

typedef enum {
    TIMELINE_RATE,
    TIMELINE_SUM,
    TIMELINE_LAST, /* Its answer is the sum at the end of the bucket instead. */
} timeline_kind;

typedef struct {
    timeline_kind kind;
    /* For an alert rule: deltas that are overdue have counted nothing, however steady they were before, and a line
     * that is marked as gone has no last total. */
    bool counts_silence;
    query *query;
    grid cells;
    buffer lifetimes;
} timeline;

/* Starts an empty timeline. The caller sets `kind` before it adds anything. */
void timeline_init(timeline *t, query *q);
void timeline_free(timeline *t);

static inline int64_t timeline_bucket_start_ns(const timeline *t, int64_t time_ns) {
    return time_ns - time_ns % t->query->step_ns;
}
int64_t timeline_bucket_end_ns(const timeline *t, int64_t time_ns);

/* Notes that a series had the value `number` from `from_ns` until just before `to_ns`. Times outside the range are
 * ignored. */
bool timeline_hold(timeline *t, size_t line, int64_t from_ns, int64_t to_ns, long double number, error *err);

/* Does what timeline_hold does, but leaves out the times in `hidden`. */
bool timeline_hold_unless(timeline *t, time_range hidden, size_t line, int64_t from_ns, int64_t to_ns,
                          long double number, error *err);

/* Notes that a series rose evenly by `amount` between the two times, or at once if they are the same. */
bool timeline_rise(timeline *t, size_t line, int64_t from_ns, int64_t to_ns, double amount, error *err);

/* Each series that was given must also be described, by one lifetime or by several that do not overlap. */
bool timeline_add_lifetime(timeline *t, const lifetime *l, error *err);

/* Gives each bucket that has an answer, once all series are in. */
typedef bool timeline_visitor(void *context, size_t line, int64_t start_ns, double number, error *err);
bool timeline_finish(timeline *t, timeline_visitor *visit, void *context, error *err);

static inline long double rate_per_second(double amount, int64_t duration_ns) {
    return duration_ns > 0 ? (long double)amount * SECOND_NS / duration_ns : 0;
}
