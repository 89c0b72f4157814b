/* newest.h: finds the rows that are nearest to where a search starts: the newest before that position, or the oldest
 * after it. It keeps only their positions, so that an engine need read only the winners whole.
 *
 * An engine offers rows in any order, with newest_wants and newest_add, and skips whatever newest_overlaps rules out.
 * At the end it reads the candidates in `heap`, and frees that. */
#pragma once

#include "store/scan_spec.h"

typedef struct {
    row_position position;
    /* The engine uses these two as it likes, to find the row again. */
    const void *place;
    size_t row;
} newest_candidate;

typedef struct {
    const record_spec *spec;
    bool oldest_first;
    int64_t from_ns, to_ns; /* No row outside this range can win any more. `to_ns` is not included. */
    /* The candidates, as a binary heap with the farthest on top. If this buffer has failed, the scan must fail. */
    buffer heap;
} newest;

/* The result borrows the spec, and has no candidates yet. */
newest newest_for(const record_spec *spec, const scan *s);

/* Whether there are as many candidates as the spec asks for, so that another would replace one. */
static inline bool newest_is_full(const newest *n) {
    return n->heap.data && BUFFER_COUNT(&n->heap, newest_candidate) >= n->spec->limit;
}

/* Whether `a` comes after `b` in the direction of the search. */
static inline bool newest_is_past(const newest *n, row_position a, row_position b) {
    return n->oldest_first ? row_position_compare(a, b) > 0 : row_position_compare(a, b) < 0;
}

/* Whether a row with a time from `min_ns` to `max_ns`, both included, could still win. */
static inline bool newest_overlaps(const newest *n, int64_t min_ns, int64_t max_ns) {
    return max_ns >= n->from_ns && min_ns < n->to_ns;
}

/* Whether a row at this position would be a candidate, if it matches the filter. */
static inline bool newest_wants(const newest *n, row_position position) {
    if (!newest_overlaps(n, position.time_ns, position.time_ns)) return false;
    if (!newest_is_past(n, position, n->spec->start)) return false;
    if (position.seq < n->spec->first_seq || (n->spec->end_seq && position.seq >= n->spec->end_seq)) return false;
    if (!newest_is_full(n)) return true;
    const newest_candidate *farthest = BUFFER_ITEMS(&n->heap, newest_candidate);
    return newest_is_past(n, farthest->position, position);
}

/* Adds a candidate for which newest_wants is true. If the heap is full, the farthest one drops out. */
void newest_add(newest *n, newest_candidate candidate);
