/* downsample.h: what is kept of consecutive points of one series: the first, the last, and their count, sum and
 * extremes.
 *
 * Every aggregation except a percentile of numbers gives the same answer from downsamples as from their points.
 * docs/metrics.md has the rules. */
#pragma once

#include "base/clock.h"
#include "model/histogram.h"

/* Two neighbouring points of a downsample are never further apart than this. */
#define DOWNSAMPLE_LOOKBACK_NS HOUR_NS

typedef enum {
    MEASURES_GAUGE, /* Each point is a value that holds: gauges, and cumulative sums that are not monotonic. */
    MEASURES_DELTA, /* Each point is its own increase. */
    MEASURES_TOTAL, /* Each point is a total since a start time, which can reset. */
} metric_measures;

static inline metric_measures metric_measures_what(const metric *m) {
    if (m->temporality == TEMPORALITY_DELTA) return MEASURES_DELTA;
    return m->type == METRIC_GAUGE || (m->type == METRIC_SUM && !m->monotonic) ? MEASURES_GAUGE : MEASURES_TOTAL;
}

/* Returns the key of the subseries that a point belongs to. Only points of one subseries are consecutive. A total has a
 * subseries for each start time, and any other series has just one. */
static inline int64_t point_subseries(const point *p) {
    return metric_measures_what(p->series->metric) == MEASURES_TOTAL ? p->start_ns : 0;
}

/* Returns the start time that a stored downsample keeps for its first point. A gauge's means nothing, so it is 0. */
static inline int64_t point_kept_start_ns(const point *p) {
    return metric_measures_what(p->series->metric) == MEASURES_GAUGE ? 0 : p->start_ns;
}

/* Returns a point's number, or the count of a histogram or summary. */
static inline double point_total(const point *p) {
    return metric_is_number(p->series->metric) ? point_number(p) : (double)p->extra->count;
}

typedef struct {
    point first, last; /* If they are deltas, only the first is sure to have its start time. */
    uint64_t points;
    double sum, min, max; /* These are set only if the points are numbers. */
    double lost;          /* What a total's resets took away: its increase is last - first + lost. */
    /* All that the points of a delta histogram hold. It is NULL for a single point, and for other kinds of metric. */
    const observations *observed;
    bool estimated; /* It is a total whose parts overlapped, and were joined by downsample_absorb. */
} downsample;

/* Makes a downsample of one point, which must not be a gap. The downsample borrows what the point refers to. */
static inline downsample downsample_of_point(const point *p) {
    double number = point_number(p);
    return (downsample){.first = *p, .last = *p, .points = 1, .sum = number, .min = number, .max = number};
}

/* A summary keeps the times of a series' first and last stale marker in each block, as a downsample without points. */
static inline downsample downsample_of_marker(const point *p) {
    point marker = {.time_ns = p->time_ns, .series = p->series};
    return (downsample){.first = marker, .last = marker};
}

static inline bool downsample_is_markers(const downsample *d) { return d->points == 0; }

/* Subtracts in integers where it can, because a counter past 2^53 still moves in small steps. */
static inline double point_difference(const point *from, const point *to) {
    if (from->value.type == VALUE_INT && to->value.type == VALUE_INT) {
        int64_t small;
        if (!__builtin_sub_overflow(to->value.integer, from->value.integer, &small)) return (double)small;
    }
    return point_number(to) - point_number(from);
}

static inline bool point_is_recent(const point *before, const point *p) {
    return before && p->time_ns - before->time_ns <= DOWNSAMPLE_LOOKBACK_NS;
}

/* Where a series has missed an export, the point may only be late, and so be stored elsewhere. A downsample across that
 * hole would overlap it, and a query would have to read their points again. So a downsample of a total ends at a hole.
 * After this many holes, further ones are joined across. */
#define DOWNSAMPLE_HOLES_MAX 16

/* Returns how far apart two points may be without a hole between them, in a series that has `points` in `span_ns`. It
 * is 0 if there are too few points to tell. */
static inline int64_t downsample_hole_ns(int64_t span_ns, uint64_t points) {
    int64_t interval_ns = points > 1 ? MIN(span_ns / (int64_t)(points - 1), DOWNSAMPLE_LOOKBACK_NS) : 0;
    return interval_ns + interval_ns / 2;
}

/* This is downsample_extend for numbers. It is inline because a seal calls it for every point at every level. */
static inline bool downsample_extend_numbers(downsample *d, const downsample *next, metric_measures measures) {
    /* An infinite end would turn a whole downsample's difference into NaN, not just its own. */
    if (next->first.time_ns < d->last.time_ns || !point_is_recent(&d->last, &next->first) ||
        __builtin_isinf(point_number(&d->last)) || __builtin_isinf(point_number(&next->first)))
        return false;
    if (measures == MEASURES_TOTAL && point_difference(&d->last, &next->first) < 0) d->lost += point_number(&d->last);
    d->lost += next->lost;
    d->estimated |= next->estimated;
    d->sum += next->sum;
    d->min = MIN(d->min, next->min);
    d->max = MAX(d->max, next->max);
    d->last = next->last;
    d->points += next->points;
    return true;
}

/* Joins `next`, which is of the same subseries, to the end of `d`. Returns false, and changes nothing, if `next` starts
 * before `d` ends or the join would lose something. The caller joins the `observed` of delta histograms. */
bool downsample_extend(downsample *d, const downsample *next, buffer *scratch);

/* Joins two downsamples that overlap in time, for when their points are gone. `next` must not start before `d` does.
 * Two parts of a total are joined only if their four ends rise in order of time; the total is then assumed to have
 * risen throughout. Returns false if they cannot be joined. */
bool downsample_absorb(downsample *d, const downsample *next, buffer *scratch);

/* What the first point of a downsample is compared with. If both members are zero, that point is only a baseline. */
typedef struct {
    const point *before; /* The point before it in its subseries, if there is one. */
    int64_t born_ns;     /* Otherwise, the time at which the total was 0, if that is known. */
} downsample_origin;

/* Returns the time since which a downsample's increase has built up. */
static inline int64_t downsample_since_ns(downsample_origin origin, const downsample *d) {
    if (origin.before) return origin.before->time_ns;
    return origin.born_ns ? origin.born_ns : d->first.time_ns;
}

/* Returns the increase that belongs to a downsample of numbers, or NaN if its one point is only a baseline. */
double downsample_increase(downsample_origin origin, const downsample *d);

/* Adds what the points of a histogram or summary observed to `out`, and sets `*any` unless they are only a baseline.
 * Returns false if there is no memory. */
bool downsample_observe(observations *out, downsample_origin origin, const downsample *d, buffer *scratch, bool *any);

/* These give the increase of a number, or of a histogram's count, in two parts: that of the first point, which is NaN
 * for a baseline, and that of the other points. They are not for deltas. If `scratch` fails, the result means nothing.
 */
double downsample_first_increase(downsample_origin origin, const point *first, buffer *scratch);
double downsample_inner_increase(const downsample *d);
