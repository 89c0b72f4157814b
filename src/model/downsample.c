#include "model/downsample.h"

#include <math.h>

bool downsample_extend(downsample *d, const downsample *next, buffer *scratch) {
    const metric *m = d->first.series->metric;
    metric_measures measures = metric_measures_what(m);
    if (metric_is_number(m)) return downsample_extend_numbers(d, next, measures);
    if (next->first.time_ns < d->last.time_ns || !point_is_recent(&d->last, &next->first) ||
        (measures == MEASURES_TOTAL && !histogram_continues(&d->last, &next->first, scratch)))
        return false;
    d->last = next->last;
    d->estimated |= next->estimated;
    d->points += next->points;
    return true;
}

static bool total_continues(const point *before, const point *p, buffer *scratch) {
    return metric_is_number(p->series->metric) ? point_difference(before, p) >= 0
                                               : histogram_continues(before, p, scratch);
}

bool downsample_absorb(downsample *d, const downsample *next, buffer *scratch) {
    bool ends_later = next->last.time_ns >= d->last.time_ns;
    const point *inner = ends_later ? &d->last : &next->last, *last = ends_later ? &next->last : &d->last;
    if (metric_measures_what(d->first.series->metric) == MEASURES_TOTAL &&
        (d->lost != 0 || next->lost != 0 || !total_continues(&d->first, &next->first, scratch) ||
         !total_continues(&next->first, inner, scratch) || !total_continues(inner, last, scratch)))
        return false;
    if (isinf(d->sum) || isinf(next->sum)) return false;
    d->estimated = metric_measures_what(d->first.series->metric) == MEASURES_TOTAL;
    d->last = *last;
    d->sum += next->sum;
    d->min = MIN(d->min, next->min);
    d->max = MAX(d->max, next->max);
    d->points += next->points;
    return true;
}

double downsample_first_increase(downsample_origin origin, const point *first, buffer *scratch) {
    const metric *m = first->series->metric;
    if (!origin.before) return origin.born_ns ? point_total(first) : NAN;
    if (!metric_is_number(m)) return (double)histogram_count_since(origin.before, first, scratch);
    double difference = point_difference(origin.before, first);
    return metric_measures_what(m) == MEASURES_TOTAL && difference < 0 ? point_number(first) : difference;
}

double downsample_inner_increase(const downsample *d) {
    const metric *m = d->first.series->metric;
    if (d->points == 1) return 0;
    if (!metric_is_number(m)) return (double)(d->last.extra->count - d->first.extra->count);
    return point_difference(&d->first, &d->last) + (metric_measures_what(m) == MEASURES_TOTAL ? d->lost : 0);
}

double downsample_increase(downsample_origin origin, const downsample *d) {
    if (metric_measures_what(d->first.series->metric) == MEASURES_DELTA) return d->sum;
    if (origin.before || origin.born_ns)
        return downsample_inner_increase(d) + downsample_first_increase(origin, &d->first, NULL);
    return d->points > 1 ? downsample_inner_increase(d) : NAN;
}

bool downsample_observe(observations *out, downsample_origin origin, const downsample *d, buffer *scratch, bool *any) {
    if (metric_measures_what(d->first.series->metric) == MEASURES_DELTA) {
        *any = true;
        return d->observed ? observations_add(out, d->observed) : histogram_observe(out, NULL, &d->first, scratch);
    }
    bool first_counts = origin.before || origin.born_ns;
    *any |= first_counts || d->points > 1;
    if (first_counts && !histogram_observe(out, origin.before, &d->first, scratch)) return false;
    if (d->points == 1) return true;
    return histogram_observe(out, &d->first, &d->last, scratch);
}
