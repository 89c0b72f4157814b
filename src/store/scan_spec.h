/* scan_spec.h: the operations of scan.h, as an engine receives them.
 *
 * Operations that read the same data share one entry in engine_ops. Its spec holds the caller's arguments and sink, and
 * a `kind` that says which operation was called; scan.h says what each must deliver. */
#pragma once

#include "store/scan.h"

/* ---- Blocks. An engine runs these scans through scan_worker.h, and never calls their sinks itself. ---- */

typedef struct {
    block_request request;
    /* One of these two is set. The second serves the operations that give aggregates. */
    block_sink *sink;
    aggregate_sink *aggregate_sink;
} block_spec;

/* The fields that the groups of every summary differ by. */
#define SUMMARY_FIELDS                                                                                                 \
    (BLOCK_TIME | BLOCK_SOURCE | BLOCK_KIND | BLOCK_STATUS_CODE | BLOCK_FAILED | BLOCK_MARKS | BLOCK_ENTRY |           \
     BLOCK_SEVERITY)

/* Whether the request takes aggregates, and tells rows apart only by what the groups of a summary differ by. A key that
 * is an attribute's counts as such, but a summary serves it only if its groups decide it: see summary/group_filter.h.
 */
bool block_request_fits_groups(const block_request *request, signal_kind signal);

/* Whether the summaries of rows that are gone can serve it too. A page of history has durations only for the spans that
 * have a role. */
static inline bool block_request_fits_history(const block_request *request, signal_kind signal) {
    if (request->aggregates == AGGREGATES_DURATIONS && request->role == ROLE_NONE) return false;
    return block_request_fits_groups(request, signal);
}

/* ---- Single spans and logs ---- */

typedef enum {
    RECORDS_NEWEST,       /* engine_scan_newest */
    RECORDS_OLDEST,       /* engine_scan_oldest */
    RECORDS_OUTLINES,     /* engine_scan_outlines */
    RECORDS_FOLLOW_START, /* engine_follow_start */
    RECORDS_FOLLOW,       /* engine_follow */
} record_spec_kind;

typedef struct {
    record_spec_kind kind;
    row_position start; /* The search moves away from this position, and does not include it. */
    size_t limit;
    uint64_t first_seq, end_seq; /* As in arrival_range: both are 0 if it does not matter when a row arrived. */
    record_sink *sink;
    uint64_t next_seq; /* The engine sets this if record_spec_follows, and may do so otherwise. */
} record_spec;

static inline bool record_spec_is_oldest_first(const record_spec *spec) {
    return spec->kind == RECORDS_OLDEST || spec->kind == RECORDS_FOLLOW;
}

static inline bool record_spec_follows(const record_spec *spec) {
    return spec->kind == RECORDS_FOLLOW_START || spec->kind == RECORDS_FOLLOW;
}

/* ---- Exceptions ---- */

typedef struct {
    report_selection kind;
    exception_sink *sink;
} exception_spec;

/* Whether the rows of a summary with this version of fingerprints are to be read in its place, if they still exist. */
static inline bool exception_spec_prefers_rows(const exception_spec *spec, uint64_t fingerprint_version) {
    return fingerprint_version < FINGERPRINT_VERSION && spec->kind == REPORTS_REFINGERPRINTED;
}

/* ---- Which metrics and series there are ---- */

typedef enum {
    POINT_COUNTS_BY_METRIC, /* engine_count_points */
    POINT_COUNTS_SERIES,    /* engine_scan_series */
} point_count_spec_kind;

typedef struct {
    point_count_spec_kind kind;
    union {
        point_count_sink *count_sink;
        series_sink *series_sink;
    };
} point_count_spec;

/* An engine may call both of the next two functions for whatever it finds. Each does nothing for the other kind. */

static inline bool point_count_spec_give_count(const point_count_spec *spec, const source *from, const metric *m,
                                               uint64_t points, uint64_t arrival, error *err) {
    if (spec->kind != POINT_COUNTS_BY_METRIC) return true;
    return spec->count_sink->add(spec->count_sink, from, m, points, arrival, err);
}

static inline bool point_count_spec_give_series(const point_count_spec *spec, const series *s, error *err) {
    if (spec->kind != POINT_COUNTS_SERIES) return true;
    return spec->series_sink->add(spec->series_sink, s, err);
}

/* ---- The points of one metric ---- */

typedef enum {
    POINTS_DOWNSAMPLED,    /* engine_scan_downsamples */
    POINTS_WHOLE,          /* engine_scan_whole_points */
    POINTS_WITH_EXEMPLARS, /* engine_scan_exemplars */
} point_spec_kind;

typedef struct {
    point_spec_kind kind;
    slice name;
    union {
        downsample_sink *downsample_sink; /* It is valid for POINTS_DOWNSAMPLED, and `point_sink` for the others. */
        point_sink *point_sink;
    };
} point_spec;

/* Whether points are needed as they were sent: with their exemplars, and with the gaps. */
static inline bool point_spec_wants_whole(const point_spec *spec) { return spec->kind != POINTS_DOWNSAMPLED; }

/* Whether only single points will do, and no stored downsample. That may become true in point_spec_open_series. */
static inline bool point_spec_wants_points(const point_spec *spec) {
    return point_spec_wants_whole(spec) || spec->downsample_sink->wants_points;
}

/* Whether the times of stale markers are needed, although the gaps are not. */
static inline bool point_spec_wants_markers(const point_spec *spec) {
    return !point_spec_wants_whole(spec) && spec->downsample_sink->mark;
}

/* Offers a series to the sink. If `*handle` is NULL afterwards, the sink takes nothing of that series. */
static inline bool point_spec_open_series(const point_spec *spec, const series *s, void **handle, error *err) {
    if (point_spec_wants_whole(spec)) return spec->point_sink->open(spec->point_sink, s, handle, err);
    return spec->downsample_sink->open(spec->downsample_sink, s, handle, err);
}

/* Gives the sink a point, in the form that it takes. That may be nothing, if the point is a gap. */
static inline bool point_spec_give_point(const point_spec *spec, void *handle, const point *p, uint64_t arrival,
                                         error *err) {
    if (point_spec_wants_whole(spec)) return spec->point_sink->add(spec->point_sink, handle, p, arrival, err);
    downsample_sink *sink = spec->downsample_sink;
    if (point_is_gap(p)) {
        if (!sink->mark || !point_is_marker(p)) return true;
        return sink->mark(sink, handle, p->time_ns, err);
    }
    downsample one = downsample_of_point(p);
    return sink->add(sink, handle, &one, arrival, err);
}

/* Gives the sink a stored downsample, or the stale markers that it stands for. The kind is POINTS_DOWNSAMPLED. */
static inline bool point_spec_give_downsample(const point_spec *spec, void *handle, const downsample *d,
                                              uint64_t arrival, error *err) {
    downsample_sink *sink = spec->downsample_sink;
    if (!downsample_is_markers(d)) return sink->add(sink, handle, d, arrival, err);
    if (!sink->mark) return true;
    return sink->mark(sink, handle, d->first.time_ns, err) && sink->mark(sink, handle, d->last.time_ns, err);
}
