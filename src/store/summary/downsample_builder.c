#include "store/summary/downsample_builder.h"

#include <math.h>

#include "store/summary/decimal.h"

/* Where bounds keep changing, each point costs as much as its run's buckets so far, so the run ends at this many. */
#define RUN_BUCKETS_MAX 4096

static void put_run(run_builder *b, const run *r) {
    level_block *block = level_writer_block(&b->level, r->first.time_ns, r->last.time_ns);
    if (block) run_encode(block, b->number, b->decimals <= DECIMALS_MAX ? b->decimals : 0, r);
    b->failed |= !block;
    if (b->coarser) run_builder_add(b->coarser, r);
}

static void close_run(run_builder *b, size_t place) {
    run r = b->runs[place];
    b->runs[place] = b->runs[--b->run_count];
    /* A sum of short decimals is one itself, once the error of adding them as doubles is rounded away. */
    double reach = fmax(fabs(r.min), fabs(r.max)) * decimal_unit(b->decimals) * (double)r.points * (double)r.points;
    if (b->decimals <= DECIMALS_MAX && reach < SCALED_MAX)
        r.sum = decimal_unscale(decimal_round(r.sum, b->decimals), b->decimals);
    r.observed = &b->observed;
    put_run(b, &r);
    observations_free(&b->observed);
}

void run_builder_end_series(run_builder *b) {
    while (b->run_count) close_run(b, 0);
    if (b->markers.last.time_ns) put_run(b, &b->markers);
    b->markers.last.time_ns = b->end_ns = 0;
}

static bool join(run_builder *b, run *open, const run *next) {
    return (b->absorbs && next->first.time_ns < open->last.time_ns ? run_absorb : run_extend)(open, next, &b->scratch);
}

void run_builder_add(run_builder *b, const run *next) {
    if (next->first.time_ns >= b->end_ns) {
        run_builder_end_series(b);
        b->end_ns = level_block_end(next->first.time_ns, b->level.width_ns);
    }
    if (run_is_markers(next)) {
        if (b->markers.last.time_ns == 0) b->markers = *next;
        b->markers.last.time_ns = MAX(b->markers.last.time_ns, next->last.time_ns);
        return;
    }
    if (BUFFER_COUNT(&b->observed.buckets, interval) > RUN_BUCKETS_MAX) close_run(b, 0);
    size_t place = 0;
    while (place < b->run_count && point_track(&b->runs[place].first) != point_track(&next->first)) place++;
    if (place == b->run_count || !join(b, &b->runs[place], next)) {
        if (place < b->run_count || place == OPEN_RUNS_MAX) close_run(b, place % OPEN_RUNS_MAX);
        b->runs[b->run_count++] = *next;
    }
    const metric *m = next->first.series->metric;
    if (!metric_is_number(m) && metric_measures_what(m) == MEASURES_DELTA)
        b->failed |= !run_observe(&b->observed, (run_origin){0}, next, &b->scratch, &(bool){false});
}

void run_builder_add_point(run_builder *b, const point *next) {
    bool is_gap = point_is_gap(next);
    if (is_gap && !point_is_marker(next)) return;
    run one = is_gap ? run_of_marker(next) : run_of_point(next);
    run_builder_add(b, &one);
}
