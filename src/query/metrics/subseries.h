/* subseries.h: puts the downsamples of each series into order, for the aggregations that compare a point with the one
 * before.
 *
 * A subseries_set collects the downsamples. Completing it takes up to three more kinds of scan: overlaps.h,
 * subseries_neighbours.h and first_points.h. */
#pragma once

#include "query/metrics/subseries_set.h"

/* Makes the further scans that it takes to order the downsamples, and to find what came before each subseries' first.
 * Call it once the range has been scanned. With `for_rates` it also finds what came after each subseries' last; the
 * hours before and after the range must then have been scanned too. */
bool subseries_set_complete(subseries_set *set, bool for_rates, error *err);

/* The points of a subseries on one side of the range. */
typedef struct {
    point_times times;
    const point *nearest; /* NULL if there are none. */
    double rise;          /* From the first to the last. Resets between them are not taken into account. */
} subseries_side;

typedef struct {
    const series_state *series;
    subseries_side before, after;
    /* Unless it is 0, the first point has none before it, and yet counts: the total was 0 at this time. */
    int64_t born_ns;
    const downsample *const *downsamples; /* Those in the range, in order. There may be none. */
    size_t count;
} ordered_subseries;

/* What the `index`th downsample is compared with. The index after the last stands for the nearest point after the
 * range. */
downsample_origin subseries_origin(const ordered_subseries *of, size_t index);

/* How much of the increase of the downsample at `index` counts. It is less than 1 only where the histogram is also
 * native. */
double subseries_share(const ordered_subseries *of, size_t index);

/* The share of the first point's increase that has to go, for the increases to be of no more time than `window_ns`. */
double subseries_excess(const ordered_subseries *of, int64_t window_ns);

typedef bool subseries_visitor(void *context, const ordered_subseries *of, error *err);
bool subseries_set_visit(subseries_set *set, subseries_visitor *visit, void *context, error *err);
