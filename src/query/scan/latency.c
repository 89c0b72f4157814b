#include "query/scan/latency.h"

#include "query/scan/numbers.h"

/* Impact counts this many good requests besides the real ones, so that one failure in two is no emergency. */
#define IMPACT_DAMPING 10.0
/* The shares of failed and of slow requests whose impact is one half, and the impact of taking all the time. */
#define IMPACT_HALF_ERRORS 0.05
#define IMPACT_HALF_SLOW 0.25
#define IMPACT_OF_ALL_TIME 0.2

#define FIELD_SKETCH 1

/* ---- Merging ---- */

void latency_encode(const latency *l, bool with_sketch, buffer *out) {
    const aggregate *timed = &l->timed;
    const uint64_t numbers[] = {
        timed->count,
        timed->weight,
        (uint64_t)(timed->total_ns >> 64),
        (uint64_t)timed->total_ns,
        timed->min_ns,
        timed->max_ns - timed->min_ns,
        timed->satisfied,
        timed->tolerating,
        l->timed_errors,
        l->streams,
        l->stream_errors,
        l->late_satisfied,
        l->late_tolerating,
        l->sampled_rows,
    };
    for (size_t i = 0; i < COUNT(numbers); i++) pb_write_varint(out, numbers[i]);
    size_t begun = pb_begin(out, FIELD_SKETCH);
    if (with_sketch) sketch_encode(&l->durations, out);
    pb_end(out, begun);
}

bool latency_merge(latency *l, arena *memory, pb_reader *encoded) {
    aggregate timed;
    timed.count = pb_read_varint(encoded);
    timed.weight = pb_read_varint(encoded);
    timed.total_ns = (unsigned __int128)pb_read_varint(encoded) << 64;
    timed.total_ns += pb_read_varint(encoded);
    timed.min_ns = (int64_t)pb_read_varint(encoded);
    timed.max_ns = timed.min_ns + (int64_t)pb_read_varint(encoded);
    timed.satisfied = pb_read_varint(encoded);
    timed.tolerating = pb_read_varint(encoded);
    if (timed.count) aggregate_add(&l->timed, &timed);
    uint64_t *const counters[] = {&l->timed_errors,   &l->streams,         &l->stream_errors,
                                  &l->late_satisfied, &l->late_tolerating, &l->sampled_rows};
    for (size_t i = 0; i < COUNT(counters); i++) *counters[i] += pb_read_varint(encoded);
    pb_field buckets;
    return !pb_next(encoded, &buckets) || sketch_add_encoded(&l->durations, memory, buckets.bytes, 1);
}

/* ---- Figures ---- */

double latency_mean_ns(const latency *l) { return (double)l->timed.total_ns / (double)l->timed.weight; }

/* Whole nanoseconds keep the reply short. */
double latency_percentile_ns(latency *l, unsigned percent) {
    uint64_t rank = rank_of_percentile(percent, l->timed.weight);
    double low = (double)l->timed.min_ns, high = (double)l->timed.max_ns;
    if (rank_is_highest(rank, l->timed.weight)) return high;
    if (rank_is_lowest(rank)) return low;
    double estimate = round(sketch_at_rank(&l->durations, rank));
    return CLAMP(estimate, low, high);
}

/* Returns the timed requests, with the late failures among the frustrated. */
static aggregate satisfaction_of(const latency *l) {
    aggregate t = l->timed;
    t.satisfied -= MIN(t.satisfied, l->late_satisfied);
    t.tolerating -= MIN(t.tolerating, l->late_tolerating);
    return t;
}

double latency_apdex(const latency *l) {
    aggregate t = satisfaction_of(l);
    return aggregate_apdex(&t);
}

/* A task is never slow, because the Apdex threshold is meant for someone who waits. */
double latency_impact(const latency *l, span_role role, double time_share, impact_reason *reason) {
    aggregate t = satisfaction_of(l);
    double requests = (double)MAX(t.weight, l->timed_errors) + IMPACT_DAMPING * WEIGHT_OF_ONE;
    double unsatisfied = (double)t.weight - (double)(l->timed_errors + t.satisfied) - (double)t.tolerating / 2;
    double failed = (double)l->timed_errors / requests;
    double slow = role == ROLE_TASK ? 0 : MAX(unsatisfied, 0) / requests;
    const double scores[] = {
        [IMPACT_ERRORS] = failed / (failed + IMPACT_HALF_ERRORS),
        [IMPACT_SLOW] = slow / (slow + IMPACT_HALF_SLOW),
        [IMPACT_TIME] = IMPACT_OF_ALL_TIME * time_share,
    };
    *reason = IMPACT_TIME;
    if (scores[IMPACT_SLOW] > scores[*reason]) *reason = IMPACT_SLOW;
    if (scores[IMPACT_ERRORS] > scores[*reason]) *reason = IMPACT_ERRORS;
    return scores[*reason];
}
