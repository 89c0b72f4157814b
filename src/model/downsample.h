/* downsample.h: what is kept of consecutive points of one series. Every aggregation but a percentile of numbers follows
 * from runs just as it would from their points. docs/metrics.md has the rules. */
#pragma once

#include "base/clock.h"
#include "model/histogram.h"

/* The points of a run are never further apart than this. */
#define DOWNSAMPLE_LOOKBACK_NS HOUR_NS

typedef enum {
    MEASURES_LEVEL, /* Gauges and cumulative up-down sums. */
    MEASURES_DELTA, /* Each point is its own increase. */
    MEASURES_TOTAL, /* Totals since a start time, which can reset. */
} metric_measures;

static inline metric_measures metric_measures_what(const metric *m) {
    if (m->temporality == TEMPORALITY_DELTA) return MEASURES_DELTA;
    return m->type == METRIC_GAUGE || (m->type == METRIC_SUM && !m->monotonic) ? MEASURES_LEVEL : MEASURES_TOTAL;
}

/* Points are consecutive only within a track. Totals have one for each start time, and other series have one in all. */
static inline int64_t point_subseries(const point *p) {
    return metric_measures_what(p->series->metric) == MEASURES_TOTAL ? p->start_ns : 0;
}

/* What a stored run keeps of its first point's start time. A level's says nothing. */
static inline int64_t point_kept_start_ns(const point *p) {
    return metric_measures_what(p->series->metric) == MEASURES_LEVEL ? 0 : p->start_ns;
}

/* A number, or the count of a histogram or summary. */
static inline double point_total(const point *p) {
    return metric_is_number(p->series->metric) ? point_number(p) : (double)p->extra->count;
}

typedef struct {
    point first, last; /* Of deltas, only the first may have its start time. */
    uint64_t points;
    double sum, min, max; /* Of numbers. */
    double lost;          /* What a total's resets took away: its increase is last - first + lost. */
    /* All that a delta histogram's points hold. NULL if the run is one point, or of any other kind. */
    const observations *observed;
    bool estimated; /* A total whose parts overlapped, and were judged by their ends: see downsample_absorb. */
} downsample;

/* The point is no gap. The run borrows what it points to. */
static inline downsample downsample_of_point(const point *p) {
    double number = point_number(p);
    return (downsample){.first = *p, .last = *p, .points = 1, .sum = number, .min = number, .max = number};
}

/* A summary keeps the times of a series' first and last stale marker in each block, as a run without points. */
static inline downsample downsample_of_marker(const point *p) {
    point marker = {.time_ns = p->time_ns, .series = p->series};
    return (downsample){.first = marker, .last = marker};
}

static inline bool downsample_is_markers(const downsample *r) { return r->points == 0; }

/* In integers where it can be, because a counter past 2^53 still moves in small steps. */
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

/* Where a series skips a beat, the point may be late and so be stored elsewhere. A run across that hole would overlap
 * it, and a query would have to read their points again. So totals are not joined across the first few holes. */
#define DOWNSAMPLE_HOLES_MAX 16

/* A longer time between two points is a hole, in a series that has `points` in `span_ns`. 0 if that cannot be told. */
static inline int64_t downsample_hole_ns(int64_t span_ns, uint64_t points) {
    int64_t beat_ns = points > 1 ? MIN(span_ns / (int64_t)(points - 1), DOWNSAMPLE_LOOKBACK_NS) : 0;
    return beat_ns + beat_ns / 2;
}

/* downsample_extend for numbers. Sealing does this for every point at every level. */
static inline bool downsample_extend_numbers(downsample *r, const downsample *next, metric_measures measures) {
    /* An infinite end would turn a whole run's difference into NaN, not just its own. */
    if (next->first.time_ns < r->last.time_ns || !point_is_recent(&r->last, &next->first) ||
        __builtin_isinf(point_number(&r->last)) || __builtin_isinf(point_number(&next->first)))
        return false;
    if (measures == MEASURES_TOTAL && point_difference(&r->last, &next->first) < 0) r->lost += point_number(&r->last);
    r->lost += next->lost;
    r->estimated |= next->estimated;
    r->sum += next->sum;
    r->min = MIN(r->min, next->min);
    r->max = MAX(r->max, next->max);
    r->last = next->last;
    r->points += next->points;
    return true;
}

/* Joins `next`, of the same track, to the end of `r`, unless it starts earlier or the join would lose something.
 * Joining the `observed` of delta histograms is left to the caller. */
bool downsample_extend(downsample *r, const downsample *next, buffer *scratch);

/* Makes one run of two that overlap in time, for when their points are gone. `next` does not start earlier. Totals are
 * taken to rise throughout if their four ends do; otherwise it is false. */
bool downsample_absorb(downsample *r, const downsample *next, buffer *scratch);

/* What the first point of a run is compared with. If it is all zeros, that point is only a baseline. */
typedef struct {
    const point *before; /* The point before it in its track, */
    int64_t born_ns;     /* or else the time at which the total was 0. */
} downsample_origin;

/* The time since which the run's increase has built up. */
static inline int64_t downsample_since_ns(downsample_origin origin, const downsample *r) {
    if (origin.before) return origin.before->time_ns;
    return origin.born_ns ? origin.born_ns : r->first.time_ns;
}

/* The increase that belongs to a run's points. downsample_increase is for numbers and gives NaN if there is none.
 * downsample_observe is for the rest, and fails without memory; it sets `*any` unless the run is only a baseline. */
double downsample_increase(downsample_origin origin, const downsample *r);
bool downsample_observe(observations *out, downsample_origin origin, const downsample *r, buffer *scratch, bool *any);

/* The same increase in two parts, of a number or of a histogram's count: that of the first point, which is NaN for a
 * baseline, and that of the others. They are not for deltas. If `scratch` fails, the result means nothing. */
double downsample_first_increase(downsample_origin origin, const point *first, buffer *scratch);
double downsample_inner_increase(const downsample *r);
