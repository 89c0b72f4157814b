/* neighbours.h: the points just outside a query's range, and how often a series is exported. */
#pragma once

#include "query/query.h"

/* Every series is looked for at least this far outside the range. */
#define NEIGHBOURS_NEAR_NS HOUR_NS

/* Gives `sink` the downsamples of another stretch of time, with the filter of `points` and without steps. What is
 * missing there does not make the answer partial. */
bool neighbours_scan(query *q, const scan *points, int64_t from_ns, int64_t to_ns, downsample_sink *sink, error *err);

/* The near time before the range begins at neighbours_from_ns, and that after it ends at neighbours_to_ns. Both are
 * whole hours, so that summaries can answer. Each near time is therefore one to two hours long. */
int64_t neighbours_from_ns(const scan *points);
int64_t neighbours_to_ns(const scan *points);

/* Scans the near times on both sides of the range, as neighbours_scan does. */
bool neighbours_scan_near(query *q, const scan *points, downsample_sink *sink, error *err);

/* Gives `sink` the downsamples of the range from about `first_ns` to `last_ns` again, at a step that is as fine as
 * summaries can afford for that time. */
bool neighbours_scan_finely(query *q, const scan *points, int64_t first_ns, int64_t last_ns, downsample_sink *sink,
                            error *err);

/* Adds without overflow, since a range may end at the end of time. Neither argument is negative. */
static inline int64_t time_plus(int64_t time_ns, int64_t more_ns) {
    return time_ns + MIN(more_ns, INT64_MAX - time_ns);
}

/* Orders times or durations, for qsort. */
int time_compare(const void *a, const void *b);

/* When some consecutive points of a series were taken. All zeros stands for no points. */
typedef struct {
    int64_t first_ns, last_ns;
    uint64_t points;
} point_times;

static inline point_times point_times_of(const downsample *d) {
    return (point_times){.first_ns = d->first.time_ns, .last_ns = d->last.time_ns, .points = d->points};
}

static inline void point_times_add(point_times *t, point_times more) {
    t->first_ns = t->points ? MIN(t->first_ns, more.first_ns) : more.first_ns;
    t->last_ns = MAX(t->last_ns, more.last_ns);
    t->points += more.points;
}

/* The mean time between the points, or 0 if there are fewer than two. */
static inline int64_t point_times_spacing_ns(point_times t) {
    return t.points > 1 ? (int64_t)((uint64_t)(t.last_ns - t.first_ns) / (t.points - 1)) : 0;
}

/* The median of a series' latest durations, which a lost export or a last one at shutdown does not move. */
typedef struct {
    int64_t latest_ns[15];
    size_t count;
} duration_median;

/* Ignores a duration that is not positive. */
static inline void duration_median_add(duration_median *m, int64_t duration_ns) {
    if (duration_ns > 0) m->latest_ns[m->count++ % COUNT(m->latest_ns)] = duration_ns;
}

/* Adds the times between points: from `before_ns`, unless that is 0, to those of `next`, and among those. */
static inline void duration_median_add_spacing(duration_median *m, int64_t before_ns, point_times next) {
    if (before_ns) duration_median_add(m, next.first_ns - before_ns);
    duration_median_add(m, point_times_spacing_ns(next));
}

/* Returns the lower median, but at most INTERVAL_MAX_NS, or 0 if nothing was added. */
int64_t duration_median_ns(duration_median m);

/* Small multiples of an export interval must not overflow. */
#define INTERVAL_MAX_NS (366 * DAY_NS)
/* What SDKs use unless they are told otherwise. It is assumed where a series has too few points to show its own. */
#define INTERVAL_USUAL_NS MINUTE_NS

/* The times that belong to one export can differ by this much. */
#define SAME_EXPORT_NS SECOND_NS

/* Python's SDK starts a series when it first measures it. For an observed counter that is during its first export, so
 * the start time does not say how long the first value took. `age_ns` is the time from the start to the first point. */
static inline bool starts_with_export(int64_t age_ns, int64_t interval_ns) {
    return age_ns < MIN(SAME_EXPORT_NS, interval_ns / 10);
}

/* A series that has been silent for longer than this has missed an export. */
static inline int64_t interval_overdue_ns(int64_t interval_ns) { return interval_ns + interval_ns / 2; }
/* A series that has been silent for longer than this has missed two. */
static inline int64_t interval_lapsed_ns(int64_t interval_ns) { return 2 * interval_ns + interval_ns / 2; }
