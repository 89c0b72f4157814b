/* subseries_set.h: collects the runs of each track as they arrive, in any order. Only the files behind tracks.h look
 * inside. */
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
    struct kept_downsample *earlier; /* As they were added. */
    uint8_t holes;                   /* Left open before it, in its step. */
    bool reread;
} kept_downsample;

/* The points on one side of the range. */
typedef struct {
    point_times times;
    point nearest;
    double first, last; /* As point_total gives them. */
    precedence first_when, last_when;
} kept_side;

typedef struct track {
    tracked_series *series;
    int64_t start_ns;
    kept_downsample *latest;
    kept_side *before, *after;
    int64_t hole_ns;
    int64_t first_ns; /* Of the first point of a total that has none before the range. */
    int64_t born_ns;  /* As in an ordered_track. */
    bool is_sought;   /* By the scan that is running. */
} track;

/* A step of a track whose runs will not do, so that its points are read again. */
typedef struct {
    const track *track;
    int64_t step;
} tangle;

typedef struct {
    bool overlaps; /* Otherwise its runs are only less exact than its points, and still count if those are gone. */
    bool has_points;
} tangle_state;

typedef struct {
    downsample_sink sink;   /* For the scans that only known series matter to. */
    downsample_sink *owner; /* Its `open` makes a tracked_series, and its `add` calls tracks_add. */
    query *query;
    const scan *points;  /* That of the range. */
    const table *series; /* Of tracked_series, by tracked_series_id. */
    table tracks;
    table tangles; /* The steps of tracks that have to be read again. */
    buffer scratch, sorted;
    uint64_t given;
} track_set;

void tracks_init(track_set *t, query *q, const scan *points, downsample_sink *owner, const table *known);
void tracks_free(track_set *t);

/* Takes a run from the range, or from outside it. */
bool tracks_add(track_set *t, tracked_series *s, const downsample *r, uint64_t arrival, error *err);

/* The handle of a series that the owner has opened, or NULL. `self` is the set's own sink. */
tracked_series *tracks_find_series(downsample_sink *self, const series *s);

/* The track of a point. NULL if there is none, and with `create` if there is no memory. */
track *tracks_find(track_set *t, tracked_series *s, const point *p, bool create);

/* These three are false without memory. The first adds a run of the range as it is, and the second one from outside. */
bool tracks_push_downsample(track_set *t, track *into, const downsample *r, precedence when);
bool tracks_add_neighbour(track_set *t, track *into, const downsample *r, precedence when);
bool tracks_mark_tangle(track_set *t, const track *of, int64_t step, bool overlaps);

static inline int64_t tracks_step_of(const track_set *t, const downsample *r) {
    return r->first.time_ns / t->query->step_ns;
}

/* Whether all of `kept` belongs before a point. */
bool kept_downsample_is_before(const kept_downsample *kept, int64_t next_ns, precedence next);

/* Leaves in t->sorted pointers to the track's kept runs, in order, but for those whose points were read again. */
bool tracks_sort_downsamples(track_set *t, const track *of, error *err);
