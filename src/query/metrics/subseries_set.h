/* subseries_set.h: collects the downsamples of each subseries as they arrive, in any order. Only the files behind
 * subseries.h look inside. */
#pragma once

#include "base/table.h"
#include "query/metrics/neighbours.h"
#include "query/metrics/series_state.h"

/* Orders points of the same time. */
typedef struct {
    uint64_t arrival, given;
} precedence;

typedef struct kept_downsample {
    downsample downsample;
    precedence first, last;
    struct kept_downsample *earlier; /* The one that was added before it. */
    uint8_t holes;                   /* How many holes were left open before it, in its step. */
    bool reread;
} kept_downsample;

/* The points on one side of the range. */
typedef struct {
    point_times times;
    point nearest;
    double first, last; /* As point_total gives them. */
    precedence first_when, last_when;
} kept_side;

/* The points of a series that have one start time, and so no reset between them that a start time would show. */
typedef struct subseries {
    series_state *series;
    int64_t start_ns;
    kept_downsample *latest;
    kept_side *before, *after;
    int64_t hole_ns;
    int64_t first_ns; /* The first point's time, if it is a total with no point before the range. */
    int64_t born_ns;  /* As in an ordered_subseries. */
    bool is_sought;   /* The scan that is running looks for its neighbours. */
} subseries;

/* A step of a subseries whose downsamples will not do, so that its points are read again. */
typedef struct {
    const subseries *subseries;
    int64_t step;
} overlap;

typedef struct {
    /* If this is false, the downsamples are only less exact than the points, and still count if those are gone. */
    bool overlaps;
    bool has_points;
} overlap_state;

typedef struct {
    downsample_sink sink;   /* For the scans that only known series matter to. */
    downsample_sink *owner; /* Its `open` makes a series_state, and its `add` calls subseries_set_add. */
    query *query;
    const scan *points;  /* The scan of the range. */
    const table *series; /* A series_state for each series_state_id. */
    table all_subseries;
    table overlaps; /* The steps of subseries that have to be read again. */
    buffer scratch, sorted;
    uint64_t given;
} subseries_set;

void subseries_set_init(subseries_set *set, query *q, const scan *points, downsample_sink *owner, const table *known);
void subseries_set_free(subseries_set *set);

/* Takes a downsample from the range, or from outside it. */
bool subseries_set_add(subseries_set *set, series_state *s, const downsample *d, uint64_t arrival, error *err);

/* Returns the state of a series that the owner has opened, or NULL. `self` is the set's own sink. */
series_state *subseries_set_find_series(downsample_sink *self, const series *s);

/* Returns the subseries of a point, or NULL if there is none. With `create` it adds one, and NULL means no memory. */
subseries *subseries_set_find(subseries_set *set, series_state *s, const point *p, bool create);

/* These three return false if there is no memory. The first adds a downsample of the range as it is, and the second one
 * from outside the range. The third marks a step to be read again. */
bool subseries_set_push(subseries_set *set, subseries *into, const downsample *d, precedence when);
bool subseries_set_add_neighbour(subseries_set *set, subseries *into, const downsample *d, precedence when);
bool subseries_set_mark_overlap(subseries_set *set, const subseries *of, int64_t step, bool overlaps);

static inline int64_t subseries_set_step_of(const subseries_set *set, const downsample *d) {
    return d->first.time_ns / set->query->step_ns;
}

/* Whether all of `kept` belongs before a point. */
bool kept_downsample_is_before(const kept_downsample *kept, int64_t next_ns, precedence next);

/* Leaves in set->sorted pointers to the subseries' kept downsamples, in order, but for those whose points were read
 * again. */
bool subseries_set_sort(subseries_set *set, const subseries *of, error *err);
