/* bits.h: takes packed numbers out of bytes. For this folder only. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t load_word(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Returns a mask of so many bits, which are at most 64. */
static inline uint64_t low_bits(unsigned width) { return width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX; }
