/* lifetimes.h: decides when each series of a chart's line counts, before its first point and after its last.
 *
 * Senders export at different moments, and most say nothing when they stop. Were each to count only between its own
 * points, a sum would dip wherever the data begins and ends. Were each to count for a fixed time longer, it would be
 * added to the instance that replaced it. So each is judged by the others of its line. docs/metrics.md has the rules.
 */
#pragma once

#include "base/buffer.h"

typedef enum {
    LIFETIME_ENDED,    /* It has missed an export while others went on. */
    LIFETIME_REPLACED, /* Another series began soon after its last point. */
    LIFETIME_ONGOING,  /* Its next point is not overdue when the line's points stop. */
} lifetime_ending;

typedef struct {
    size_t line;
    uint64_t peers; /* What an instance shares with its replacement, as in a series_state. */
    int64_t first_ns, last_ns;
    int64_t gone_ns;     /* The time of the stale marker after its last point, or 0. */
    int64_t interval_ns; /* The time between its exports. If 0, lifetimes_resolve takes another series'. */
    bool is_regular;     /* Its points follow each other at that interval. */
    bool has_start;      /* It is known not to have counted before `first_ns`. */
    bool is_gauge;       /* Its value holds between points, and is no rate. */
    bool is_delta;
    double first_mean, last_mean; /* Its value in its first bucket, and in its last. */
    double last_value;            /* Its value after that. All three are per second for a rate. */

    /* What lifetimes_resolve finds. */
    int64_t from_ns; /* Since when it has counted. */
    lifetime_ending ending;
    int64_t until_ns; /* The first point of its replacement, or else the last before the line falls silent. */
    bool is_replacement;
} lifetime;

/* Sorts a buffer of lifetimes by line and then by `first_ns`, and fills in the last four members of each. Returns false
 * if there is no memory. */
bool lifetimes_resolve(buffer *all);
