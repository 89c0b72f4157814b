/* scan.h: what the query layer asks of an engine, and the sinks that take the answers.
 *
 * A scan sees one moment of the store: every row acknowledged before it began, each once. Whatever a sink is given is
 * borrowed for that call, and comes in no particular order. A sink that fails ends the scan. */
#pragma once

#include "base/cancel.h"
#include "model/aggregate.h"
#include "model/downsample.h"
#include "model/exceptions/exception.h"
#include "model/filter/filter.h"

/* Why an answer may not be whole. Scans only add to it. */
typedef struct {
    int64_t evicted_until_ns; /* What the scan needs from before this time may have been removed. */
    int64_t hourly_until_ns;  /* Some counts from before this time are in the range and step where their hour began. */
    int64_t damaged_until_ns; /* Some data in the range, from before this time, could not be read. */
    bool names_folded;        /* Some endpoints or tasks were given SCAN_OTHER for a name. */
    bool apdex_estimated;
    bool replica_stale; /* A replica answered that has yet to fetch some rows. */
} scan_caveats;

/* The name of spans or entries whose own names were too many or too long to keep. */
#define SCAN_OTHER "(other)"

static inline bool scan_is_other(const slice *name) { return name && slice_equal(*name, SLICE(SCAN_OTHER)); }

/* Takes the keys that the summaries of a scan list: those of the attributes of their rows and events. */
typedef struct summary_key_sink summary_key_sink;
struct summary_key_sink {
    bool (*add)(summary_key_sink *self, slice key, error *err);
};

/* Stands for keys that were too many to list. No attribute has it, since it is not UTF-8. */
#define SCAN_ANY_KEY SLICE("\xFF")

typedef struct {
    project_id project;
    signal_kind signal;
    int64_t from_ns, to_ns; /* `to_ns` is not included. */
    int64_t step_ns;        /* Unless it is 0, no aggregate or run crosses a multiple of it. */
    const filter *filter;
    const cancel *cancel;
    account *memory;
    scan_caveats *caveats;
    summary_key_sink *keys; /* NULL, except in the scans that make a page of history. */
} scan;

static inline bool scan_covers(const scan *s, int64_t time_ns) { return time_ns >= s->from_ns && time_ns < s->to_ns; }
static inline bool scan_overlaps(const scan *s, int64_t min_ns, int64_t max_ns) {
    return max_ns >= s->from_ns && min_ns < s->to_ns;
}

/* Counts spans or logs. */
typedef struct aggregate_sink aggregate_sink;
struct aggregate_sink {
    /* Unless it is ROLE_NONE: only spans in this role, with their durations. */
    span_role role;
    bool wants_sketch;
    int64_t apdex_ns; /* 0 if Apdex is not wanted. */
    /* `group_key` has a time in the rows' step, their source and a log's severity; with a role, also `entry`, `failed`
     * and `marks`. */
    bool (*add)(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch, error *err);
    bool wants_group_key; /* A span's `group_key` has all of those whatever the role, and also its name, kind and
                             status. */
};

/* The order of rows, which never changes once they are stored. */
typedef struct {
    int64_t time_ns;
    uint64_t seq;
} row_position;

static inline int row_position_compare(row_position a, row_position b) {
    return a.time_ns != b.time_ns ? COMPARE(a.time_ns, b.time_ns) : COMPARE(a.seq, b.seq);
}

/* Takes the `limit` spans or logs that come just before a position, whole. It may be given earlier ones besides. */
typedef struct record_sink record_sink;
struct record_sink {
    row_position start; /* Not included. */
    size_t limit;
    bool (*add)(record_sink *self, const record *row, row_position position, error *err);
    bool oldest_first; /* It takes those just after the position instead. */
    /* Only rows that arrived from `first_seq` on and, unless it is 0, before `end_seq`. */
    uint64_t first_seq, end_seq;
    /* Wants `next_seq`. Where several servers write, the price is to leave the latest arrivals to the next scan. */
    bool follows;
    uint64_t next_seq; /* The scan sets it: it saw all rows that will ever come before this, and no other. */
    /* Of a span it needs only the source, ids, times, kind, entry and marks, and what the filter's terms look at. */
    bool wants_outline;
};

/* Takes every report of an exception whose own time is in the range. */
typedef struct exception_sink exception_sink;
struct exception_sink {
    bool (*add)(exception_sink *self, const exception *report, error *err);
    bool wants_ends; /* Only each group's first and last report are needed, and only their time and group. */
    /* It takes what a summary of fingerprint version 1 says. Otherwise such a summary's rows are read, while they last.
     */
    bool takes_version_1;
};

static inline bool exception_sink_wants_rows(const exception_sink *sink, uint64_t fingerprint_version) {
    return fingerprint_version < FINGERPRINT_VERSION && !sink->takes_version_1;
}

/* Counts metric points, gaps included. */
typedef struct point_count_sink point_count_sink;
struct point_count_sink {
    bool (*add)(point_count_sink *self, const source *from, const metric *m, uint64_t points, uint64_t arrival,
                error *err);
    /* May be NULL. Takes each series that has a point there, perhaps many times. */
    bool (*meet)(point_count_sink *self, const series *s, error *err);
};

/* Takes the points of one metric name, without gaps unless it wants them whole. */
typedef struct downsample_sink downsample_sink;
struct downsample_sink {
    slice name;
    bool wants_points; /* Every run must be one point. `open` may set it, for its own series and all later ones. */
    /* Comes before a series' runs, perhaps many times. A NULL handle skips them. */
    bool (*open)(downsample_sink *self, const series *s, void **handle, error *err);
    /* Of points with the same time, the one with the higher `arrival` came later; failing that, the one given later. */
    bool (*add)(downsample_sink *self, void *handle, const downsample *r, uint64_t arrival, error *err);
    bool wants_whole;     /* With `wants_points`: every point as it was sent, with its exemplars, and the gaps too. */
    bool wants_exemplars; /* With `wants_whole`: only points with exemplars are needed, and not their buckets. */
    /* May be NULL. Takes the time of a stale marker, perhaps twice. Of those in one step, it may get only the first and
     * the last of each stretch that a run could stand for. */
    bool (*mark)(downsample_sink *self, void *handle, int64_t time_ns, error *err);
};

/* Each gives the sink as much as it takes of a point, or of a summary's run. */
static inline bool downsample_sink_give_point(downsample_sink *sink, void *handle, const point *p, uint64_t arrival,
                                              error *err) {
    if (point_is_gap(p) && !sink->wants_whole)
        return !sink->mark || !point_is_marker(p) || sink->mark(sink, handle, p->time_ns, err);
    downsample one = downsample_of_point(p);
    return sink->add(sink, handle, &one, arrival, err);
}

static inline bool downsample_sink_give(downsample_sink *sink, void *handle, const downsample *r, uint64_t arrival,
                                        error *err) {
    if (!downsample_is_markers(r)) return sink->add(sink, handle, r, arrival, err);
    return !sink->mark ||
           (sink->mark(sink, handle, r->first.time_ns, err) && sink->mark(sink, handle, r->last.time_ns, err));
}
