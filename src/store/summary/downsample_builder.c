#include "store/summary/downsample_builder.h"

#include <math.h>

#include "store/summary/decimal.h"

/* Where bounds keep changing, each point costs as much as its downsample's buckets so far, so the downsample ends at
 * this many. */
#define DOWNSAMPLE_BUCKETS_MAX 4096

static void put_downsample(downsample_builder *b, const downsample *d) {
    level_block *block = level_writer_block(&b->level, d->first.time_ns, d->last.time_ns);
    if (block) downsample_encode(block, b->number, b->decimals <= DECIMALS_MAX ? b->decimals : 0, d);
    b->failed |= !block;
    if (b->coarser) downsample_builder_add(b->coarser, d);
}

static void close_downsample(downsample_builder *b, size_t place) {
    downsample d = b->downsamples[place];
    b->downsamples[place] = b->downsamples[--b->downsample_count];
    /* A sum of short decimals is one itself, once the error of adding them as doubles is rounded away. */
    double reach = fmax(fabs(d.min), fabs(d.max)) * decimal_unit(b->decimals) * (double)d.points * (double)d.points;
    if (b->decimals <= DECIMALS_MAX && reach < SCALED_MAX)
        d.sum = decimal_unscale(decimal_round(d.sum, b->decimals), b->decimals);
    d.observed = &b->observed;
    put_downsample(b, &d);
    observations_free(&b->observed);
}

void downsample_builder_end_series(downsample_builder *b) {
    while (b->downsample_count) close_downsample(b, 0);
    if (b->markers.last.time_ns) put_downsample(b, &b->markers);
    b->markers.last.time_ns = b->end_ns = 0;
}

/* Adds `next` to the open downsample. Returns false if they cannot be one. */
static bool join(downsample_builder *b, downsample *open, const downsample *next) {
    if (b->absorbs && next->first.time_ns < open->last.time_ns) return downsample_absorb(open, next, &b->scratch);
    return downsample_extend(open, next, &b->scratch);
}

void downsample_builder_add(downsample_builder *b, const downsample *next) {
    if (next->first.time_ns >= b->end_ns) {
        downsample_builder_end_series(b);
        b->end_ns = level_block_end(next->first.time_ns, b->level.width_ns);
    }
    if (downsample_is_markers(next)) {
        if (b->markers.last.time_ns == 0) b->markers = *next;
        b->markers.last.time_ns = MAX(b->markers.last.time_ns, next->last.time_ns);
        return;
    }
    if (BUFFER_COUNT(&b->observed.buckets, interval) > DOWNSAMPLE_BUCKETS_MAX) close_downsample(b, 0);
    size_t place = 0;
    while (place < b->downsample_count &&
           point_subseries(&b->downsamples[place].first) != point_subseries(&next->first))
        place++;
    if (place == b->downsample_count || !join(b, &b->downsamples[place], next)) {
        if (place < b->downsample_count || place == OPEN_DOWNSAMPLES_MAX)
            close_downsample(b, place % OPEN_DOWNSAMPLES_MAX);
        b->downsamples[b->downsample_count++] = *next;
    }
    const metric *m = next->first.series->metric;
    if (!metric_is_number(m) && metric_measures_what(m) == MEASURES_DELTA)
        b->failed |= !downsample_observe(&b->observed, (downsample_origin){0}, next, &b->scratch, &(bool){false});
}

void downsample_builder_add_point(downsample_builder *b, const point *next) {
    bool is_gap = point_is_gap(next);
    if (is_gap && !point_is_marker(next)) return;
    downsample one = is_gap ? downsample_of_marker(next) : downsample_of_point(next);
    downsample_builder_add(b, &one);
}
