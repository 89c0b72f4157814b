/* scan.h: the questions that the query layer can ask of an engine, and the sinks that take the answers.
 *
 * Each operation takes a `scan`, which says which rows are meant, and a sink, whose callbacks get the results. These
 * rules hold for all of them:
 *
 * - An operation may be called from any thread. It blocks until it is done, or until soon after it is cancelled.
 * - It sees one moment of the store: every row that was acknowledged before it began, each once.
 * - Its callbacks may run on other threads, but only one at a time, except those of a block_sink.
 * - Results come in no particular order. Whatever a callback is given is borrowed for that call.
 * - A callback that fails ends the scan, and the operation fails with its error.
 *
 * scan_spec.h has the other side: the form in which an engine receives these questions. */
#pragma once

#include "base/cancel.h"
#include "model/block/block.h"
#include "model/downsample.h"
#include "model/exceptions/exception.h"
#include "model/filter/filter.h"

typedef struct engine engine;

/* ---- Which rows a scan reads ---- */

/* The reasons why an answer may be incomplete or inexact. Scans only add to it, so several can share one. */
typedef struct {
    int64_t evicted_until_ns; /* What the scan needs from before this time may have been removed. */
    int64_t hourly_until_ns;  /* Some rows from before this time are counted at the start of their hour. */
    int64_t damaged_until_ns; /* Some data in the range, from before this time, could not be read. */
    bool names_folded;        /* Some endpoints or tasks were given SCAN_OTHER for a name. */
    bool apdex_estimated;     /* Some Apdex counts come from a sketch, as they were stored for another threshold. */
    bool replica_stale;       /* A replica answered that has yet to fetch some rows. */
} scan_caveats;

/* Adds the reasons of `more` to those of `all`. */
void scan_caveats_add(scan_caveats *all, const scan_caveats *more);

/* A summary gives this name to spans or entries whose own names were too many or too long to keep. */
#define SCAN_OTHER "(other)"

static inline bool scan_is_other(const slice *name) { return name && slice_equal(*name, SLICE(SCAN_OTHER)); }

/* Takes the attribute keys, of rows and of their events, that are listed in the summaries which a scan reads. */
typedef struct summary_key_sink summary_key_sink;
struct summary_key_sink {
    bool (*add)(summary_key_sink *self, slice key, error *err);
};

/* This stands for keys that were too many to list. No attribute has it, since it is not UTF-8. */
#define SCAN_ANY_KEY SLICE("\xFF")

typedef struct {
    project_id project;
    signal_kind signal;
    int64_t from_ns, to_ns; /* `to_ns` is not included. */
    int64_t step_ns;        /* Unless it is 0, no aggregate or downsample crosses a multiple of it. */
    const filter *filter;
    const cancel *cancel;
    account *memory; /* The scan charges all that it allocates to this. */
    scan_caveats *caveats;
    summary_key_sink *keys; /* It is NULL, except in the scans that make a page of history. */
} scan;

static inline bool scan_covers(const scan *s, int64_t time_ns) { return time_ns >= s->from_ns && time_ns < s->to_ns; }

static inline bool scan_overlaps(const scan *s, int64_t min_ns, int64_t max_ns) {
    return max_ns >= s->from_ns && min_ns < s->to_ns;
}

/* ---- Blocks of spans and logs ---- */

/* Takes the selected rows of a block, of which there is at least one. Several workers may call it at once, each with a
 * number of its own below PARALLEL_WORKERS_MAX, so a sink keeps a partial result for each and merges those afterwards.
 */
typedef struct block_sink block_sink;
struct block_sink {
    bool (*add)(block_sink *self, unsigned worker, column_block *b, row_selection rows, error *err);
};

/* What a sink needs of rows that are counted together, if it takes blocks that have `aggregates`. Summaries and
 * databases can then answer in place of the rows. */
typedef enum {
    AGGREGATES_NONE,      /* It needs each row by itself. */
    AGGREGATES_COUNTS,    /* It needs only their `count`. */
    AGGREGATES_WEIGHTS,   /* It also needs the `weight` of spans that have MARK_SAMPLED. */
    AGGREGATES_DURATIONS, /* It needs all of the aggregate of spans. */
} aggregate_detail;

/* What a sink will read of the blocks. An engine may leave out all else. */
typedef struct {
    /* The fields by which it tells rows apart, beside their source and time, and beside what `aggregates` implies. With
     * BLOCK_OTHER_ATTRIBUTES it reads every attribute. */
    block_fields fields;
    const filter_term *const *keys; /* The keys whose key_column it reads. */
    size_t key_count;
    span_role role; /* Unless it is ROLE_NONE, the scan is of only the spans in this role. */

    aggregate_detail aggregates;
    bool wants_sketch;       /* This and the next member are for AGGREGATES_DURATIONS. */
    int64_t apdex_ns;        /* The threshold for Apdex counts, or 0 if none are needed. */
    bool takes_folded_names; /* A summary may answer with SCAN_OTHER for a name, although rows could tell that. */
} block_request;

/* Gives the sink every matching span or log, on as many cores as are idle. If the deadline passes, the error says how
 * far the scan got. */
bool engine_scan_blocks(engine *e, const scan *s, const block_request *request, block_sink *sink, error *err);

/* ---- Aggregates of spans and logs. These are scans of blocks too, for sinks that take one group at a time. ---- */

/* Takes the partial aggregate of a group of rows; one group may come in many parts. `group_key` is a record that
 * stands for the group. It always has a time in the rows' step, their source and a log's severity, and each operation
 * says what else. `encoded_sketch` may be empty unless sketches were asked for. */
typedef struct aggregate_sink aggregate_sink;
struct aggregate_sink {
    bool (*add)(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch, error *err);
};

/* Counts spans or logs. Only the `count` of each aggregate is valid. */
bool engine_count_rows(engine *e, const scan *s, aggregate_sink *sink, error *err);

/* Which spans' durations are aggregated, and what is needed of them beside their sum, minimum and maximum. */
typedef struct {
    span_role role; /* It is ROLE_ENDPOINT or ROLE_TASK. */
    bool wants_sketch;
    int64_t apdex_ns; /* The threshold for Apdex counts, or 0 if none are needed. */
} latency_options;

/* Aggregates the durations of the spans in one role. Group keys also have `entry`, `failed` and `marks`. */
bool engine_aggregate_latencies(engine *e, const scan *s, latency_options options, aggregate_sink *sink, error *err);

/* Aggregates in as much detail as a summary stores, so that another store can import the result as history. A span's
 * group key also has its name, kind, status, `entry`, `failed` and `marks`. With ROLE_NONE this counts all spans or
 * logs. With another role it aggregates the durations of the spans in that role, with sketches and Apdex counts. */
bool engine_aggregate_for_history(engine *e, const scan *s, span_role role, int64_t apdex_ns, aggregate_sink *sink,
                                  error *err);

/* ---- Single spans and logs ---- */

/* Where a row is in the order of all rows of its signal. That never changes once the row is stored. */
typedef struct {
    int64_t time_ns;
    uint64_t seq; /* Its sequence number, which rises with arrival. */
} row_position;

static inline int row_position_compare(row_position a, row_position b) {
    return a.time_ns != b.time_ns ? COMPARE(a.time_ns, b.time_ns) : COMPARE(a.seq, b.seq);
}

/* Takes spans or logs. It may be given more than the `limit` that was asked for: rows that looked near enough until
 * nearer ones were found. So a caller sorts what it got by position, and keeps the first `limit`. */
typedef struct record_sink record_sink;
struct record_sink {
    bool (*add)(record_sink *self, const record *row, row_position position, error *err);
};

/* Finds the `limit` rows that come just before a position, whole. */
bool engine_scan_newest(engine *e, const scan *s, row_position before, size_t limit, record_sink *sink, error *err);

/* Finds the `limit` rows that come just after a position, whole. */
bool engine_scan_oldest(engine *e, const scan *s, row_position after, size_t limit, record_sink *sink, error *err);

/* Finds the same spans as engine_scan_newest, but may read only their outlines: the source, ids, times, kind, entry and
 * marks, and whatever the filter's terms look at. */
bool engine_scan_outlines(engine *e, const scan *s, row_position before, size_t limit, record_sink *sink, error *err);

/* Starts to follow arrivals: finds the `limit` newest rows, and sets `*next_seq`. The scan saw every row that will ever
 * have a lower sequence number, and no other. Where several servers write, the price of that promise is that the latest
 * arrivals are left to the next scan. */
bool engine_follow_start(engine *e, const scan *s, size_t limit, record_sink *sink, uint64_t *next_seq, error *err);

/* The rows that arrived in a range of sequence numbers, from a position on. */
typedef struct {
    uint64_t first_seq;
    uint64_t end_seq;   /* It is not included. 0 leaves the range open. */
    row_position after; /* Rows up to this position, and the one at it, have been read. */
} arrival_range;

/* Goes on following arrivals: finds the first `limit` rows of the range, by position. It sets `*next_seq` as
 * engine_follow_start does. */
bool engine_follow(engine *e, const scan *s, arrival_range range, size_t limit, record_sink *sink, uint64_t *next_seq,
                   error *err);

/* ---- Exceptions ---- */

typedef struct exception_sink exception_sink;
struct exception_sink {
    bool (*add)(exception_sink *self, const exception *report, error *err);
};

/* Which reports of exceptions a scan gives. Summaries from earlier releases hold fingerprints of version 1. */
typedef enum {
    /* Every report. Where a summary is of version 1, its rows are fingerprinted anew, for as long as they last. */
    REPORTS_REFINGERPRINTED,
    /* Every report, with the fingerprint that its summary holds. */
    REPORTS_AS_STORED,
    /* At least the first and the last report of each stored fingerprint, perhaps with only that and their time. */
    REPORTS_FIRST_AND_LAST,
} report_selection;

/* Finds the reports of exceptions whose own time is in the range, whatever the time of the row that holds them. */
bool engine_scan_exceptions(engine *e, const scan *s, report_selection which, exception_sink *sink, error *err);

/* ---- Which metrics and series there are ---- */

/* Takes the number of points that one source has of one metric, perhaps in many parts. Of two parts, the one with the
 * higher `arrival` came later. */
typedef struct point_count_sink point_count_sink;
struct point_count_sink {
    bool (*add)(point_count_sink *self, const source *from, const metric *m, uint64_t points, uint64_t arrival,
                error *err);
};

/* Counts the metric points in the whole range, gaps included. */
bool engine_count_points(engine *e, const scan *s, point_count_sink *sink, error *err);

/* Whether the engine has engine_count_points_by_step. If not, one engine_count_points a step costs little more. */
bool engine_counts_points_by_step(const engine *e);

/* Counts metric points by source and step, as engine_count_rows counts spans. */
bool engine_count_points_by_step(engine *e, const scan *s, aggregate_sink *sink, error *err);

typedef struct series_sink series_sink;
struct series_sink {
    bool (*add)(series_sink *self, const series *s, error *err);
};

/* Finds each series that has a point in the range. The sink may be given one series many times. */
bool engine_scan_series(engine *e, const scan *s, series_sink *sink, error *err);

/* ---- The points of one metric ---- */

/* Takes the points of the metrics that have one name, as downsamples, and without gaps. */
typedef struct downsample_sink downsample_sink;
struct downsample_sink {
    slice name;
    /* Every downsample must be a single point. `open` may set this, for its own series and all later ones. */
    bool wants_points;
    /* Is called before the downsamples of a series, perhaps many times. It sets `*handle` to what the other callbacks
     * are to get for that series, or to NULL to skip it. */
    bool (*open)(downsample_sink *self, const series *s, void **handle, error *err);
    /* Of points with the same time, the one with the higher `arrival` came later; failing that, the one given later. */
    bool (*add)(downsample_sink *self, void *handle, const downsample *d, uint64_t arrival, error *err);
    /* Takes the time of a stale marker, perhaps twice; it is NULL if they are not needed. Of the markers in one step,
     * it may get only the first and the last of each time range that one downsample could stand for. */
    bool (*mark)(downsample_sink *self, void *handle, int64_t time_ns, error *err);
};

bool engine_scan_downsamples(engine *e, const scan *s, downsample_sink *sink, error *err);

/* Takes single points of the metrics that have one name. `open`, `handle` and `arrival` are as in downsample_sink. */
typedef struct point_sink point_sink;
struct point_sink {
    slice name;
    bool (*open)(point_sink *self, const series *s, void **handle, error *err);
    bool (*add)(point_sink *self, void *handle, const point *p, uint64_t arrival, error *err);
};

/* Finds every point as it was sent, with its exemplars, and the gaps too. */
bool engine_scan_whole_points(engine *e, const scan *s, point_sink *sink, error *err);

/* Finds at least the points that have exemplars. They may come without their buckets. */
bool engine_scan_exemplars(engine *e, const scan *s, point_sink *sink, error *err);
