/* packed.h: a short text in two 64-bit words, so that a cache can hash and compare it without a loop or a call. */
#pragma once

#include "base/slice.h"

/* Two texts that have the same length, and at most this one, are equal if their words are. The words of a longer text
 * hold only its two ends. */
#define PACKED_MAX_BYTES 16

typedef struct {
    uint64_t head, tail;
} packed_text;

static inline packed_text packed_of(slice text) {
    packed_text p = {0};
    if (text.len >= sizeof(uint64_t)) {
        memcpy(&p.head, text.ptr, sizeof p.head);
        memcpy(&p.tail, text.ptr + text.len - sizeof p.tail, sizeof p.tail);
    } else if (text.len >= sizeof(uint32_t)) {
        uint32_t head, tail;
        memcpy(&head, text.ptr, sizeof head);
        memcpy(&tail, text.ptr + text.len - sizeof tail, sizeof tail);
        p = (packed_text){head, tail};
    } else if (text.len) {
        const uint8_t *bytes = (const uint8_t *)text.ptr;
        p = (packed_text){bytes[0] | (uint64_t)bytes[text.len / 2] << 8, bytes[text.len - 1]};
    }
    return p;
}

static inline bool packed_equal(packed_text a, packed_text b) { return a.head == b.head && a.tail == b.tail; }

/* This hash is weak. Use it only for a cache, where a collision costs no more than a miss. */
static inline uint64_t packed_hash(packed_text p, uint64_t seed) {
    __uint128_t product =
        (__uint128_t)(p.head ^ UINT64_C(0x9E3779B97F4A7C15)) * ((p.tail ^ UINT64_C(0xC2B2AE3D27D4EB4F)) + seed);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
