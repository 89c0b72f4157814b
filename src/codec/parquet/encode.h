/* encode.h: Parquet's encodings of values. Each appends to `out`. For this folder only. */
#pragma once

#include "base/buffer.h"
#include "codec/parquet/format.h"

/* PLAIN: stores each value in `size` bytes, which is 4 or 8, or in one bit if it is 0. */
void encode_plain(buffer *out, const uint64_t *values, size_t count, size_t size);
/* DELTA_BINARY_PACKED. Numbers of 4 bytes must be below 2^31, so that their differences fit too. */
void encode_delta(buffer *out, const uint64_t *values, size_t count);
/* BYTE_STREAM_SPLIT: stores the first bytes of all doubles, then the second ones, and so on. */
void encode_split(buffer *out, const uint64_t *values, size_t count);
/* RLE_DICTIONARY: stores codes of a dictionary that has so many entries, which is at least one. */
void encode_codes(buffer *out, const uint64_t *codes, size_t count, size_t entries);
/* Definition levels: stores which of the rows are not NULL. `count` of them are, and `bits` has a bit for each row. */
void encode_presence(buffer *out, const uint64_t *bits, size_t rows, size_t count);
