/* aggregate.h: what is kept of many spans or logs that are alike. Aggregates add up.
 *
 * Spans are alike only if all or none of them are sampled. In an aggregate of sampled spans, each counts as its weight
 * (sampling.h) in all but `count`, and in the sketch too. In any other, each counts as 1. */
#pragma once

#include "model/sampling.h"

typedef struct {
    uint64_t count; /* Of rows. */
    /* The rest is for spans. */
    uint64_t weight;
    unsigned __int128 total_ns;
    int64_t min_ns, max_ns;
    uint64_t satisfied, tolerating; /* Apdex, whose one definition is aggregate_add_span. */
} __attribute__((packed, aligned(8))) aggregate;

static inline void aggregate_add(aggregate *t, const aggregate *more) {
    t->min_ns = t->count ? MIN(t->min_ns, more->min_ns) : more->min_ns;
    t->max_ns = MAX(t->max_ns, more->max_ns);
    t->count += more->count;
    t->weight += more->weight;
    t->total_ns += more->total_ns;
    t->satisfied += more->satisfied;
    t->tolerating += more->tolerating;
}

/* What a span counts as in its aggregate. */
static inline uint64_t aggregate_weight_of(const record *span) {
    return span->marks & MARK_SAMPLED ? sampling_weight(span) : 1;
}

/* The factor that turns the numbers in an aggregate of such spans into weights, so that any two aggregates can be
 * added. */
static inline uint64_t aggregate_scale_of(const record *group_key) {
    return group_key->marks & MARK_SAMPLED ? 1 : WEIGHT_OF_ONE;
}

static inline aggregate aggregate_scaled(aggregate t, uint64_t scale) {
    t.weight *= scale;
    t.total_ns *= scale;
    t.satisfied *= scale;
    t.tolerating *= scale;
    return t;
}

/* A request is frustrated past this many times the threshold. */
#define APDEX_TOLERATED 4

static inline void aggregate_add_span(aggregate *t, int64_t duration_ns, bool failed, int64_t apdex_ns,
                                      uint64_t weight) {
    bool satisfied = duration_ns <= apdex_ns, bearable = (__int128)duration_ns <= (__int128)apdex_ns * APDEX_TOLERATED;
    aggregate_add(t, &(aggregate){.count = 1,
                                  .weight = weight,
                                  .total_ns = (unsigned __int128)(uint64_t)duration_ns * weight,
                                  .min_ns = duration_ns,
                                  .max_ns = duration_ns,
                                  .satisfied = weight * (!failed & satisfied),
                                  .tolerating = weight * (!failed & !satisfied & bearable)});
}

static inline double aggregate_apdex(const aggregate *t) {
    return ((double)t->satisfied + (double)t->tolerating / 2) / (double)t->weight;
}
