/* utf8.h: checking, repairing and walking UTF-8. */
#pragma once

#include "base/buffer.h"
#include "base/lanes.h"

#define UTF8_REPLACEMENT 0xFFFD
#define UTF8_BYTES_MAX 4

/* Takes one code point off non-empty `text`. A malformed byte gives UTF8_REPLACEMENT. */
uint32_t utf8_next(slice *text);
/* These spell a code point in `room`, and append it. A surrogate, or a number past U+10FFFF, is written as
 * UTF8_REPLACEMENT. */
slice utf8_spell(uint32_t code_point, char room[static UTF8_BYTES_MAX]);
void utf8_put(buffer *out, uint32_t code_point);

/* This is the part of utf8_valid for text that is not ASCII. Nothing else calls it. */
bool utf8_valid_slow(slice text);

static inline bool utf8_is_ascii(slice text) {
    if (text.len >= LANES) {
        lanes all = lanes_load(text.ptr + text.len - LANES);
#pragma GCC unroll 4
        for (size_t i = 0; i < text.len - LANES; i += LANES) all |= lanes_load(text.ptr + i);
        return !lanes_any(all < 0);
    }
    uint64_t seen = 0, word;
    if (text.len < sizeof word) {
        for (size_t i = 0; i < text.len; i++) seen |= (uint8_t)text.ptr[i];
    } else {
        memcpy(&seen, text.ptr, sizeof seen);
        memcpy(&word, text.ptr + text.len - sizeof word, sizeof word);
        seen |= word;
    }
    return (seen & UINT64_C(0x8080808080808080)) == 0;
}

static inline bool utf8_valid(slice text) { return LIKELY(utf8_is_ascii(text)) || utf8_valid_slow(text); }

/* Appends `text` with U+FFFD in place of each malformed byte. */
void utf8_repair(buffer *out, slice text);
/* Returns at most `max_bytes` of valid `text`, cut between two code points. */
slice utf8_truncate(slice text, size_t max_bytes);
/* Copies valid `text` into an array of `size` bytes, with a NUL after it. It is cut as by utf8_truncate to fit. */
void utf8_copy(char *out, size_t size, slice text);
