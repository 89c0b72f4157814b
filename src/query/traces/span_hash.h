/* span_hash.h: one number that stands for the two ids of a span.
 *
 * Two spans of one trace never have the same. For two of different traces the chance is 2^-64, as it is for two random
 * span ids. Every bit is well mixed, even if the sender only counts its ids up. */
#pragma once

#include "model/record.h"

static inline uint64_t trace_hash(const trace_id *trace) {
    uint64_t halves[2];
    memcpy(halves, trace, sizeof halves);
    unsigned __int128 product =
        (unsigned __int128)(halves[0] ^ UINT64_C(0xA0761D6478BD642F)) * (halves[1] ^ UINT64_C(0xE7037ED1A0B428DB));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* `of_trace` is the trace_hash of the span's trace. */
static inline uint64_t span_hash(uint64_t of_trace, const span_id *span) {
    uint64_t bits;
    memcpy(&bits, span, sizeof bits);
    bits ^= of_trace;
    bits = (bits ^ bits >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return bits ^ bits >> 32;
}
