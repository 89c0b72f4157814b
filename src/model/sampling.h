/* sampling.h: how many spans a sampled one stands for, by the threshold `ot=th:HEX` in its trace state.
 *
 * OpenTelemetry's samplers keep a span if its 56 random bits are at least the threshold, so with the probability
 * 1 - threshold / 2^56. The inverse of that is the span's adjusted count. A weight is an adjusted count in fixed point,
 * so that sums of weights are the same in any order and on every engine. */
#pragma once

#include "model/record.h"

#define WEIGHT_OF_ONE (UINT64_C(1) << 16)
/* A span stands for at most this many, which keeps sums far from overflow. */
#define ADJUSTED_COUNT_MAX (UINT64_C(1) << 24)

/* Returns the weight that a trace state gives, which is WEIGHT_OF_ONE if it has no valid threshold. */
uint64_t sampling_weight_of_state(slice trace_state);
/* Returns the weight that the trace state in a span's `extra` gives. */
uint64_t sampling_weight(const record *span);

/* Returns the whole number of spans that is nearest to a weight. */
static inline uint64_t sampling_round(uint64_t weight) { return (weight + WEIGHT_OF_ONE / 2) / WEIGHT_OF_ONE; }
