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
    series series;          /* Only its id and its metric are set. */
    metric metric;          /* Only the type that it is read as is set. */
    size_t number;          /* Its index in the table of states. */
    size_t line;            /* Its series on the chart. */
    uint64_t process;       /* A hash of its resource. */
    uint64_t peers;         /* A hash of its service and attributes, which an instance shares with its replacement. */
    int64_t first_ns;       /* The time of the earliest point that any scan has given, or 0. */
    histogram_forms *forms; /* NULL unless it is a cumulative histogram. */
    const stale_marker *markers;

    struct subseries *recent; /* These three are for a subseries_set. */
    bool overlapping, is_sought;
    struct series_step *latest_step; /* For series_steps.c. */
} series_state;

/* The key of a series among those of its name. Remote write may guess a number's type and unit before it is told them,
 * so there they do not tell series apart. */
hash128 series_state_id(const series *s);

/* The key that the two forms of a histogram share. */
hash128 series_state_forms_id(const series *s);

/* Fills in all but `number`, `line` and `forms`, which the caller sets. `out` must not move afterwards. */
void series_state_init(series_state *out, const series *s, const metric *read_as);

/* Call this for every downsample of the series, also for those outside the range. */
void series_state_note(series_state *s, const downsample *d);

/* Notes a stale marker. Returns false if there is no memory. */
bool series_state_mark(series_state *s, int64_t time_ns, arena *memory);

/* The time of the first stale marker after `time_ns`, or 0. */
int64_t series_state_gone_ns(const series_state *s, int64_t time_ns);

/* Whether the other form of a histogram has counted what the point at `time_ns` holds from before that time. */
bool series_state_takes_over(const series_state *s, int64_t time_ns);

typedef struct {
    int64_t from_ns, to_ns;
} time_range;

/* Returns the times at which the series does not count, because it is the classic form of a histogram that is also
 * native. */
time_range series_state_hidden(const series_state *s);

/* The share of the time after `from_ns`, up to `to_ns`, at which the series counts. */
double series_state_share(const series_state *s, int64_t from_ns, int64_t to_ns);
