/* latency.h: the durations of a group of spans, and what else endpoints and tasks show of their requests.
 *
 * docs/endpoints.md defines the figures. Every number here is a weight, as those of an aggregate are. */
#pragma once

#include "model/aggregate.h"
#include "model/sketch.h"

/* A latency of all zeros is empty. */
typedef struct {
    aggregate timed; /* This has all the requests but the streams. */
    sketch durations;
    uint64_t timed_errors, streams, stream_errors;
    uint64_t late_satisfied, late_tolerating; /* How much of those in `timed` turned out later to have failed. */
    uint64_t sampled_rows;
} latency;

/* Adds spans that agree in `failed` and `marks`, and whose aggregate has been scaled to weights. Returns whether they
 * are timed, in which case the caller adds them to the sketch. */
static inline bool latency_add(latency *l, const aggregate *spans, bool failed, unsigned marks, int64_t apdex_ns) {
    if (marks & MARK_SAMPLED) l->sampled_rows += spans->count;
    if (failed) *(marks & MARK_STREAM ? &l->stream_errors : &l->timed_errors) += spans->weight;
    if (LIKELY(!(marks & (MARK_STREAM | MARK_LATE_FAILURE)))) {
        aggregate_add(&l->timed, spans);
        return true;
    }
    if (!(marks & MARK_LATE_FAILURE)) {
        l->streams += spans->weight;
    } else if (!(marks & MARK_STREAM)) {
        /* The spans that counted these requests were nested with the failed ones, and so took about as long. */
        aggregate counted = {0};
        aggregate_add_span(&counted, (int64_t)(spans->total_ns / MAX(spans->weight, 1)), false, apdex_ns,
                           spans->weight);
        l->late_satisfied += counted.satisfied;
        l->late_tolerating += counted.tolerating;
    }
    return false;
}

void latency_encode(const latency *l, bool with_sketch, buffer *out);
/* Returns false if `memory` refuses. */
bool latency_merge(latency *l, arena *memory, pb_reader *encoded);

static inline uint64_t latency_errors(const latency *l) { return l->timed_errors + l->stream_errors; }

/* A range or a filter may take a late failure without the span that counted its request. */
static inline uint64_t latency_requests(const latency *l) {
    return MAX(l->timed.weight + l->streams, latency_errors(l));
}

/* These three need a request that is timed. */
double latency_mean_ns(const latency *l);
double latency_percentile_ns(latency *l, unsigned percent);
double latency_apdex(const latency *l);

/* What makes up most of a group's impact. */
typedef enum { IMPACT_ERRORS, IMPACT_SLOW, IMPACT_TIME } impact_reason;

/* Returns how much the group needs attention, from 0 to 1. `time_share` is its share of the time of all groups. */
double latency_impact(const latency *l, span_role role, double time_share, impact_reason *reason);
