/* decode.h: undoes the encodings of encode.h. For this folder only.
 *
 * Each function decodes exactly `count` values, and returns false if the bytes are malformed. It may read
 * PARQUET_PADDING bytes past their end. */
#pragma once

#include "base/slice.h"

/* Each of these gives numbers, or the bits of doubles. `size` is the bytes of one, which is 4 or 8. */
bool decode_plain(slice bytes, size_t size, uint64_t *out, size_t count);
bool decode_delta(slice bytes, uint64_t *out, size_t count);
bool decode_split(slice bytes, uint64_t *out, size_t count);

/* Each of these gives codes that count from 1: of booleans, and of a dictionary that has so many entries. */
bool decode_bits(slice bytes, uint16_t *out, size_t count);
bool decode_codes(slice bytes, size_t entries, uint16_t *out, size_t count);

/* Each of these gives texts that lie one after another, and where each of them ends. The first borrows them from
 * `bytes`. The second, for the plain encoding, copies them to `texts`, which has room for as much as `bytes` is. */
bool decode_delta_lengths(slice bytes, const char **texts, uint32_t *ends, size_t count);
bool decode_plain_texts(slice bytes, char *texts, uint32_t *ends, size_t count);
