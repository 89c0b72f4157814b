/* aggregate.h: the partial aggregate of a group of spans or logs: their count and, for spans, their durations.
 * Aggregates add up, so those of a summary and those of raw rows can be mixed in one answer.
 *
 * Either all or none of a group's spans are sampled. A sampled span counts as its weight (sampling.h) in every member
 * but `count`, and in the group's sketch too. Any other span counts as 1. */
#pragma once

#include "model/sampling.h"

typedef struct {
    uint64_t count; /* The number of rows. */
    /* The other members are 0 for logs. */
    uint64_t weight;
    unsigned __int128 total_ns;
    int64_t min_ns, max_ns;
    uint64_t satisfied, tolerating; /* The two counts of Apdex, which aggregate_add_span defines. */
} __attribute__((packed, aligned(8))) aggregate;

static inline void aggregate_add(aggregate *a, const aggregate *more) {
    a->min_ns = a->count ? MIN(a->min_ns, more->min_ns) : more->min_ns;
    a->max_ns = MAX(a->max_ns, more->max_ns);
    a->count += more->count;
    a->weight += more->weight;
    a->total_ns += more->total_ns;
    a->satisfied += more->satisfied;
    a->tolerating += more->tolerating;
}

/* Returns what a span counts as in its aggregate. */
static inline uint64_t aggregate_weight_of(const record *span) {
    return span->marks & MARK_SAMPLED ? sampling_weight(span) : 1;
}

/* Returns the factor that turns the numbers in a group's aggregate into weights. Only once they are scaled by it can
 * the aggregates of sampled and of unsampled spans be added together. */
static inline uint64_t aggregate_scale_of(const record *group_key) {
    return group_key->marks & MARK_SAMPLED ? 1 : WEIGHT_OF_ONE;
}

static inline aggregate aggregate_scaled(aggregate a, uint64_t scale) {
    a.weight *= scale;
    a.total_ns *= scale;
    a.satisfied *= scale;
    a.tolerating *= scale;
    return a;
}

/* In Apdex a request is frustrated once it takes more than this many times the threshold. */
#define APDEX_TOLERATED 4

static inline void aggregate_add_span(aggregate *a, int64_t duration_ns, bool failed, int64_t apdex_ns,
                                      uint64_t weight) {
    bool satisfied = duration_ns <= apdex_ns, bearable = (__int128)duration_ns <= (__int128)apdex_ns * APDEX_TOLERATED;
    aggregate_add(a, &(aggregate){.count = 1,
                                  .weight = weight,
                                  .total_ns = (unsigned __int128)(uint64_t)duration_ns * weight,
                                  .min_ns = duration_ns,
                                  .max_ns = duration_ns,
                                  .satisfied = weight * (!failed & satisfied),
                                  .tolerating = weight * (!failed & !satisfied & bearable)});
}

static inline double aggregate_apdex(const aggregate *a) {
    return ((double)a->satisfied + (double)a->tolerating / 2) / (double)a->weight;
}
