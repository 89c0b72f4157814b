/* newest.h: keeps the positions of the rows that are nearest to where a search starts, so that only the winners
 * need to be read whole. */
#pragma once

#include "store/scan_spec.h"

typedef struct {
    row_position position;
    const void *place; /* The engine's own way to find the row again, */
    size_t row;        /* in two parts. */
} newest_candidate;

typedef struct {
    const record_spec *spec;
    bool oldest_first;
    int64_t from_ns, to_ns; /* No row outside this range can win any more. */
    buffer heap;            /* Of newest_candidate, the farthest on top. If it fails, so has the scan. */
} newest;

newest newest_for(const record_spec *spec, const scan *s);

static inline bool newest_is_full(const newest *n) {
    return n->heap.data && BUFFER_COUNT(&n->heap, newest_candidate) >= n->spec->limit;
}

/* Whether `a` comes after `b` in the direction of the search. */
static inline bool newest_is_past(const newest *n, row_position a, row_position b) {
    return n->oldest_first ? row_position_compare(a, b) > 0 : row_position_compare(a, b) < 0;
}

static inline bool newest_overlaps(const newest *n, int64_t min_ns, int64_t max_ns) {
    return max_ns >= n->from_ns && min_ns < n->to_ns;
}

static inline bool newest_wants(const newest *n, row_position position) {
    return newest_overlaps(n, position.time_ns, position.time_ns) && newest_is_past(n, position, n->spec->start) &&
           position.seq >= n->spec->first_seq && (!n->spec->end_seq || position.seq < n->spec->end_seq) &&
           (!newest_is_full(n) || newest_is_past(n, BUFFER_ITEMS(&n->heap, newest_candidate)->position, position));
}

/* newest_wants its position. */
void newest_add(newest *n, newest_candidate candidate);
