#include "model/downsample.h"

#include <math.h>

bool downsample_extend(downsample *r, const downsample *next, buffer *scratch) {
    const metric *m = r->first.series->metric;
    metric_measures measures = metric_measures_what(m);
    if (metric_is_number(m)) return downsample_extend_numbers(r, next, measures);
    if (next->first.time_ns < r->last.time_ns || !point_is_recent(&r->last, &next->first) ||
        (measures == MEASURES_TOTAL && !histogram_continues(&r->last, &next->first, scratch)))
        return false;
    r->last = next->last;
    r->estimated |= next->estimated;
    r->points += next->points;
    return true;
}

static bool total_continues(const point *before, const point *p, buffer *scratch) {
    return metric_is_number(p->series->metric) ? point_difference(before, p) >= 0
                                               : histogram_continues(before, p, scratch);
}

bool downsample_absorb(downsample *r, const downsample *next, buffer *scratch) {
    bool ends_later = next->last.time_ns >= r->last.time_ns;
    const point *inner = ends_later ? &r->last : &next->last, *last = ends_later ? &next->last : &r->last;
    if (metric_measures_what(r->first.series->metric) == MEASURES_TOTAL &&
        (r->lost != 0 || next->lost != 0 || !total_continues(&r->first, &next->first, scratch) ||
         !total_continues(&next->first, inner, scratch) || !total_continues(inner, last, scratch)))
        return false;
    if (isinf(r->sum) || isinf(next->sum)) return false;
    r->estimated = metric_measures_what(r->first.series->metric) == MEASURES_TOTAL;
    r->last = *last;
    r->sum += next->sum;
    r->min = MIN(r->min, next->min);
    r->max = MAX(r->max, next->max);
    r->points += next->points;
    return true;
}

double downsample_first_increase(downsample_origin origin, const point *first, buffer *scratch) {
    const metric *m = first->series->metric;
    if (!origin.before) return origin.born_ns ? point_total(first) : NAN;
    if (!metric_is_number(m)) return (double)histogram_count_since(origin.before, first, scratch);
    double difference = point_difference(origin.before, first);
    return metric_measures_what(m) == MEASURES_TOTAL && difference < 0 ? point_number(first) : difference;
}

double downsample_inner_increase(const downsample *r) {
    const metric *m = r->first.series->metric;
    if (r->points == 1) return 0;
    if (!metric_is_number(m)) return (double)(r->last.extra->count - r->first.extra->count);
    return point_difference(&r->first, &r->last) + (metric_measures_what(m) == MEASURES_TOTAL ? r->lost : 0);
}

double downsample_increase(downsample_origin origin, const downsample *r) {
    if (metric_measures_what(r->first.series->metric) == MEASURES_DELTA) return r->sum;
    if (origin.before || origin.born_ns)
        return downsample_inner_increase(r) + downsample_first_increase(origin, &r->first, NULL);
    return r->points > 1 ? downsample_inner_increase(r) : NAN;
}

bool downsample_observe(observations *out, downsample_origin origin, const downsample *r, buffer *scratch, bool *any) {
    if (metric_measures_what(r->first.series->metric) == MEASURES_DELTA) {
        *any = true;
        return r->observed ? observations_add(out, r->observed) : histogram_observe(out, NULL, &r->first, scratch);
    }
    bool first_counts = origin.before || origin.born_ns;
    *any |= first_counts || r->points > 1;
    if (first_counts && !histogram_observe(out, origin.before, &r->first, scratch)) return false;
    return r->points == 1 || histogram_observe(out, &r->first, &r->last, scratch);
}
