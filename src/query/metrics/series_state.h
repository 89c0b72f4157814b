/* series_state.h: a series as a metric query remembers it. */
#pragma once

#include "query/query.h"

/* A histogram may be sent in two forms at once: native (exponential) and classic (with explicit bounds). The native
 * form counts from its first point to its last, and the classic form at all other times. */
typedef struct {
    int64_t native_first_ns, native_last_ns; /* Both are 0 if there is no native form. */
    int64_t classic_first_ns;
} histogram_forms;

typedef struct stale_marker {
    int64_t time_ns;
    const struct stale_marker *next; /* In no order. */
} stale_marker;

typedef struct {
    series series;          /* Only its id and its metric. */
    metric metric;          /* Only the type that it is read as. */
    size_t number;          /* In the table of them. */
    size_t line;            /* Its series on the chart. */
    uint64_t process;       /* A hash of its resource. */
    uint64_t peers;         /* A hash of its service and attributes, which an instance shares with its replacement. */
    int64_t first_ns;       /* Of the earliest point that any scan has given, or 0. */
    histogram_forms *forms; /* NULL unless it is a cumulative histogram. */
    const stale_marker *markers;

    struct track *recent; /* These three are for a track_set. */
    bool tangled, is_sought;
    struct series_step *latest_step; /* For series_steps.c. */
} tracked_series;

/* The key of a series among those of its name. Remote write may guess a number's type and unit before it is told them,
 * so there they do not tell series apart. */
hash128 tracked_series_id(const series *s);

/* The key that the two forms of a histogram share. */
hash128 tracked_series_forms_id(const series *s);

/* Leaves `number`, `line` and `forms` to the caller. `out` must not move afterwards. */
void tracked_series_init(tracked_series *out, const series *s, const metric *read_as);

/* Call this for every run of the series, also for those outside the range. */
void tracked_series_note(tracked_series *s, const downsample *r);

/* Notes a stale marker. False without memory. */
bool tracked_series_mark(tracked_series *s, int64_t time_ns, arena *memory);

/* The time of the first stale marker after `time_ns`, or 0. */
int64_t tracked_series_gone_ns(const tracked_series *s, int64_t time_ns);

/* Whether the other form of a histogram has counted what the point at `time_ns` holds from before that time. */
bool tracked_series_takes_over(const tracked_series *s, int64_t time_ns);

/* The times at which the series does not count, because it is the classic form of a histogram that is also native. */
typedef struct {
    int64_t from_ns, to_ns;
} time_range;
time_range tracked_series_hidden(const tracked_series *s);

/* The share of the time after `from_ns`, up to `to_ns`, at which the series counts. */
double tracked_series_share(const tracked_series *s, int64_t from_ns, int64_t to_ns);
