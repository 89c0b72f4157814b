#include "codec/parquet/encode.h"

#include "base/pb.h"

static unsigned bits_for(uint64_t number) { return number ? 64 - (unsigned)__builtin_clzll(number) : 0; }

/* Packs `width` bits of each value, the low bits first, and pads with zeros to a multiple of 8 values. */
static void pack(buffer *out, const uint64_t *values, size_t count, unsigned width) {
    size_t size = (count + 7) / 8 * width;
    if (width == 0 || !buffer_reserve(out, size + sizeof(uint64_t))) return;
    char *at = out->data + out->len;
    char *end = at + size;
    out->len += size;
    uint64_t word = 0;
    for (size_t i = 0, used = 0; i < count; i++) {
        word |= values[i] << used;
        used += width;
        if (used < 64) continue;
        at = mempcpy(at, &word, sizeof word);
        used -= 64;
        word = values[i] >> 1 >> (width - used - 1);
    }
    at = mempcpy(at, &word, sizeof word);
    if (at < end) memset(at, 0, (size_t)(end - at));
}

void encode_plain(buffer *out, const uint64_t *values, size_t count, size_t size) {
    assert(size == 0 || size == sizeof(uint32_t) || size == sizeof(uint64_t));
    if (size == 0) pack(out, values, count, 1);
    if (size == sizeof(uint32_t)) {
        char *at = buffer_extend(out, count * size);
        for (size_t i = 0; at && i < count; i++) memcpy(at + i * sizeof(uint32_t), &values[i], sizeof(uint32_t));
    }
    if (size == sizeof(uint64_t)) buffer_write(out, values, count * size);
}

/* `values[-1]` is the one before the block. */
static void put_delta_block(buffer *out, const uint64_t *values, size_t count) {
    uint64_t deltas[DELTA_BLOCK];
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        deltas[i] = values[i] - values[(ptrdiff_t)i - 1];
        least = MIN(least, (int64_t)deltas[i]);
    }
    size_t miniblocks = (count + DELTA_MINIBLOCK - 1) / DELTA_MINIBLOCK;
    for (size_t i = count; i < miniblocks * DELTA_MINIBLOCK; i++) deltas[i] = (uint64_t)least;
    uint8_t widths[DELTA_MINIBLOCKS] = {0};
    for (size_t m = 0; m < miniblocks; m++) {
        uint64_t all = 0;
        for (size_t i = m * DELTA_MINIBLOCK; i < (m + 1) * DELTA_MINIBLOCK; i++) {
            deltas[i] -= (uint64_t)least;
            all |= deltas[i];
        }
        widths[m] = (uint8_t)bits_for(all);
    }
    pb_write_varint(out, pb_zigzag(least));
    BUFFER_PUSH(out, widths);
    for (size_t m = 0; m < miniblocks; m++) pack(out, deltas + m * DELTA_MINIBLOCK, DELTA_MINIBLOCK, widths[m]);
}

void encode_delta(buffer *out, const uint64_t *values, size_t count) {
    pb_write_varint(out, DELTA_BLOCK);
    pb_write_varint(out, DELTA_MINIBLOCKS);
    pb_write_varint(out, count);
    pb_write_varint(out, count ? pb_zigzag((int64_t)values[0]) : 0);
    for (size_t i = 1; i < count; i += DELTA_BLOCK) put_delta_block(out, values + i, MIN(count - i, DELTA_BLOCK));
}

void encode_split(buffer *out, const uint64_t *values, size_t count) {
    uint8_t *at = buffer_extend(out, count * sizeof *values);
    for (size_t first = 0; at && first < count; first += 8) {
        uint64_t square[8] = {0};
        size_t taken = MIN(count - first, 8);
        memcpy(square, values + first, taken * sizeof *values);
        /* Transposes 8 by 8 bytes, by swapping ever smaller squares. */
        uint64_t mask = UINT64_C(0x00000000FFFFFFFF);
#pragma GCC unroll 3
        for (unsigned side = 4; side; side /= 2, mask ^= mask << 8 * side) {
#pragma GCC unroll 8
            for (unsigned i = 0; i < 8; i++) {
                if (i & side) continue;
                uint64_t differ = (square[i] >> 8 * side ^ square[i + side]) & mask;
                square[i] ^= differ << 8 * side;
                square[i + side] ^= differ;
            }
        }
        for (size_t byte = 0; byte < 8 && taken == 8; byte++) memcpy(at + byte * count + first, &square[byte], 8);
        for (size_t byte = 0; byte < 8 && taken < 8; byte++) memcpy(at + byte * count + first, &square[byte], taken);
    }
}

/* The heads of the two kinds of run that Parquet calls RLE. */
static void put_repeated_head(buffer *out, size_t count) { pb_write_varint(out, count << 1); }
static void put_packed_head(buffer *out, size_t count) { pb_write_varint(out, (count + 7) / 8 << 1 | 1); }

void encode_codes(buffer *out, const uint64_t *codes, size_t count, size_t entries) {
    assert(entries > 0);
    unsigned width = MAX(bits_for(entries - 1), 1);
    /* zstd counts bytes, so it can only profit from frequent codes if none straddles two. */
    while (width < 8 && 8 % width) width++;
    buffer_byte(out, (char)width);
    if (entries == 1) {
        put_repeated_head(out, count);
        buffer_byte(out, 0);
        return;
    }
    put_packed_head(out, count);
    pack(out, codes, count, width);
}

void encode_presence(buffer *out, const uint64_t *bits, size_t rows, size_t count) {
    size_t start = out->len;
    uint32_t size = 0;
    BUFFER_PUSH(out, size);
    if (count == 0 || count == rows) {
        put_repeated_head(out, rows);
        buffer_byte(out, (char)(count != 0));
    } else {
        put_packed_head(out, rows);
        buffer_write(out, bits, (rows + 7) / 8);
    }
    size = (uint32_t)(out->len - start - sizeof size);
    if (!out->failed) memcpy(out->data + start, &size, sizeof size);
}
