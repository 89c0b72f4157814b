#include "codec/parquet/decode.h"

#include "base/lanes.h"
#include "base/pb.h"
#include "codec/parquet/bits.h"
#include "codec/parquet/format.h"
#include "codec/parquet/unpack.h"

/* A code that counts from 1 must fit in 16 bits. */
#define CODE_BITS_MAX 15

/* ---- Numbers ---- */

bool decode_plain(slice bytes, size_t size, uint64_t *out, size_t count) {
    assert(size == sizeof(uint32_t) || size == sizeof(uint64_t));
    if (bytes.len != count * size) return false;
    if (size == sizeof(uint64_t)) {
        memcpy(out, bytes.ptr, bytes.len);
        return true;
    }
    for (size_t i = 0; i < count; i++) out[i] = (uint32_t)load_word(bytes.ptr + i * sizeof(uint32_t));
    return true;
}

bool decode_split(slice bytes, uint64_t *out, size_t count) {
    if (bytes.len != count * sizeof *out) return false;
    const uint8_t *restrict streams = (const uint8_t *)bytes.ptr;
    uint8_t *restrict joined = (uint8_t *)out;
    for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 8
        for (size_t byte = 0; byte < sizeof *out; byte++) joined[i * sizeof *out + byte] = streams[byte * count + i];
    }
    return true;
}

/* Reads the header of so many values, and returns the first of them. */
static uint64_t read_delta_header(pb_reader *in, size_t count) {
    uint64_t block = pb_read_varint(in);
    uint64_t miniblocks = pb_read_varint(in);
    if (block != DELTA_BLOCK || miniblocks != DELTA_MINIBLOCKS || pb_read_varint(in) != count) pb_break(in);
    return (uint64_t)pb_unzigzag(pb_read_varint(in));
}

/* Decodes a block of so many values, which follow the value `last`. `out` has room for a whole block. */
static bool read_delta_block(pb_reader *in, uint64_t last, uint64_t *out, size_t count) {
    const unpacker *loops = unpacker_best();
    uint64_t least = (uint64_t)pb_unzigzag(pb_read_varint(in));
    uint64_t widths = pb_read_fixed(in, DELTA_MINIBLOCKS);
    for (size_t done = 0; done < count; done += DELTA_MINIBLOCK, widths >>= 8) {
        unsigned width = widths & UINT8_MAX;
        slice packed = pb_read_raw(in, width * (DELTA_MINIBLOCK / 8));
        if (in->broken || width > 64) return false;
        last = loops->add_deltas(packed.ptr, width, least, last, out + done);
    }
    return true;
}

bool decode_delta(slice bytes, uint64_t *out, size_t count) {
    assert(count > 0);
    pb_reader in = pb_open(bytes);
    out[0] = read_delta_header(&in, count);
    size_t done = 1;
    for (; count - done >= DELTA_BLOCK; done += DELTA_BLOCK) {
        if (!read_delta_block(&in, out[done - 1], out + done, DELTA_BLOCK)) return false;
    }
    if (done < count) {
        uint64_t rest[DELTA_BLOCK];
        if (!read_delta_block(&in, out[done - 1], rest, count - done)) return false;
        memcpy(out + done, rest, (count - done) * sizeof *out);
    }
    return !in.broken && !pb_more(&in);
}

/* ---- Codes ---- */

/* Unpacks codes of at most CODE_BITS_MAX bits, and adds 1 to each. It takes eight at a time, as two words of four, and
 * spreads those out in two steps: pairs to the halves of a word, and then single codes to its quarters. */
static void unpack_codes(const char *packed, unsigned width, uint16_t *out, size_t count) {
    const uint64_t pair = low_bits(2 * width), singles = low_bits(width) * (1 + (UINT64_C(1) << 32));
    const uint64_t ones = UINT64_C(0x0001000100010001);
    size_t done = 0;
    for (; done + 8 <= count; done += 8, packed += width) {
        lane_halves codes = {load_word(packed), load_word(packed + width / 2) >> width % 2 * 4};
        codes = (codes & pair) | (codes >> 2 * width & pair) << 32;
        codes = ((codes & singles) | (codes >> width & singles) << 16) + ones;
        memcpy(out + done, &codes, sizeof codes);
    }
    for (size_t bit = 0; done < count; done++, bit += width)
        out[done] = (uint16_t)((load_word(packed + bit / 8) >> bit % 8 & low_bits(width)) + 1);
}

bool decode_bits(slice bytes, uint16_t *out, size_t count) {
    if (bytes.len != (count + 7) / 8) return false;
    unpack_codes(bytes.ptr, 1, out, count);
    return true;
}

/* Decodes one run of at most `most` codes, and returns how many it had, or 0 if it is malformed. */
static size_t read_run(pb_reader *in, unsigned width, uint16_t *out, size_t most) {
    uint64_t head = pb_read_varint(in);
    size_t length = MIN(head >> 1, most);
    if (head & 1) {
        slice packed = pb_read_raw(in, length * width);
        if (in->broken) return 0;
        length = MIN(length * 8, most);
        unpack_codes(packed.ptr, width, out, length);
        return length;
    }
    uint16_t code = (uint16_t)((pb_read_fixed(in, (width + 7) / 8) & low_bits(width)) + 1);
    for (size_t i = 0; i < length; i++) out[i] = code;
    return in->broken ? 0 : length;
}

bool decode_codes(slice bytes, size_t entries, uint16_t *out, size_t count) {
    pb_reader in = pb_open(bytes);
    unsigned width = (unsigned)pb_read_fixed(&in, 1);
    if (width > CODE_BITS_MAX) return false;
    for (size_t done = 0, length; done < count; done += length) {
        length = read_run(&in, width, out + done, count - done);
        if (length == 0) return false;
    }
    int16_t highest = 0; /* It is signed and counts from 0, for which SSE2 has an instruction. */
    for (size_t i = 0; i < count; i++) highest = MAX(highest, (int16_t)(out[i] - 1));
    return (size_t)highest < entries && !pb_more(&in);
}

/* ---- Texts ---- */

bool decode_delta_lengths(slice bytes, const char **texts, uint32_t *ends, size_t count) {
    assert(count > 0);
    pb_reader in = pb_open(bytes);
    uint64_t last = read_delta_header(&in, count);
    uint64_t end = last, all_bits = last;
    ends[0] = (uint32_t)end;
    for (size_t done = 1; done < count; done += DELTA_BLOCK) {
        uint64_t lengths[DELTA_BLOCK];
        size_t taken = MIN(count - done, DELTA_BLOCK);
        if (!read_delta_block(&in, last, lengths, taken)) return false;
        for (size_t i = 0; i < taken; i++) {
            last = lengths[i];
            all_bits |= last;
            end += last;
            ends[done + i] = (uint32_t)end;
        }
    }
    *texts = (const char *)in.at;
    return !in.broken && all_bits <= UINT32_MAX && end == pb_left(&in) && end <= UINT32_MAX;
}

bool decode_plain_texts(slice bytes, char *texts, uint32_t *ends, size_t count) {
    pb_reader in = pb_open(bytes);
    size_t end = 0;
    for (size_t i = 0; i < count; i++) {
        slice text = pb_read_raw(&in, pb_read_fixed(&in, sizeof(uint32_t)));
        memcpy(texts + end, text.ptr, text.len);
        end += text.len;
        ends[i] = (uint32_t)end;
    }
    return !in.broken && !pb_more(&in) && end <= UINT32_MAX;
}
