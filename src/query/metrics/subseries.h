/* subseries.h: puts the runs of each series into order, for the aggregations that compare a point with the one before.
 *
 * A track_set collects the runs. Completing it takes up to three more kinds of scan: tangles.h, track_neighbours.h and
 * first_points.h. */
#pragma once

#include "query/metrics/subseries_set.h"

/* Makes the further scans that it takes to order the runs, and to find what came before each track's first. Call it
 * once the range has been scanned. With `for_rates` it also finds what came after each track's last; the hours
 * before and after the range must then have been scanned too. */
bool tracks_complete(track_set *t, bool for_rates, error *err);

/* The points of a track on one side of the range. */
typedef struct {
    point_times times;
    const point *nearest; /* NULL if there are none. */
    double rise;          /* From the first to the last. Resets between them are not taken into account. */
} track_side;

typedef struct {
    const tracked_series *series;
    track_side before, after;
    /* Unless it is 0, the first point has none before it, and yet counts: the total was 0 at this time. */
    int64_t born_ns;
    const downsample *const *downsamples; /* Those in the range, in order. There may be none. */
    size_t count;
} ordered_track;

/* What the `index`th run is compared with. The index after the last stands for the nearest point after the range. */
downsample_origin track_origin(const ordered_track *of, size_t index);

/* How much of the increase of the run at `index` counts. It is less than 1 only where the histogram is also native. */
double track_share(const ordered_track *of, size_t index);

/* The share of the first point's increase that has to go, for the increases to be of no more time than `window_ns`. */
double track_excess(const ordered_track *of, int64_t window_ns);

typedef bool track_visitor(void *context, const ordered_track *of, error *err);
bool tracks_visit(track_set *t, track_visitor *visit, void *context, error *err);
