/* encode.h: Parquet's encodings of values. Each appends to `out`. For this folder only. */
#pragma once

#include "base/buffer.h"

/* Parquet's numbers for them. */
typedef enum {
    ENCODING_PLAIN = 0,
    ENCODING_RLE = 3,
    ENCODING_DELTA = 5,
    ENCODING_DELTA_LENGTH = 6,
    ENCODING_DICTIONARY = 8,
    ENCODING_SPLIT = 9,
} encoding;

/* Of `size` bytes each, 4 or 8; or one bit each if that is 0. */
void encode_plain(buffer *out, const uint64_t *values, size_t count, size_t size);
/* Numbers of 4 bytes must be below 2^31, so that their differences fit too. */
void encode_delta(buffer *out, const uint64_t *values, size_t count);
/* The first bytes of all doubles, then the second ones, and so on. */
void encode_split(buffer *out, const uint64_t *values, size_t count);
/* Codes in a dictionary of so many entries. */
void encode_codes(buffer *out, const uint64_t *codes, size_t count, size_t entries);
/* Which rows are not NULL, of which there are `count`. */
void encode_presence(buffer *out, const uint64_t *bits, size_t rows, size_t count);
