/* pb.h: the protobuf wire format. This reader is the only code that touches raw protobuf bytes.
 *
 *     pb_reader r = pb_open(message);
 *     for (pb_field f; pb_next(&r, &f);) {
 *         switch (f.tag) { case PB_LEN(5): name = f.bytes; break; }
 *     }
 *     if (r.broken) ...
 *
 * A tag includes its wire type, so a known field of the wrong type is skipped like an unknown one, as protobuf's own
 * parsers do. Our stored formats use the untagged varints and strings too. */
#pragma once

#include "base/buffer.h"

#define PB_VARINT(number) ((number) << 3 | 0)
#define PB_FIXED64(number) ((number) << 3 | 1)
#define PB_LEN(number) ((number) << 3 | 2)
#define PB_FIXED32(number) ((number) << 3 | 5)

#define PB_VARINT_MAX_BYTES 10

typedef struct {
    const uint8_t *at, *end;
    bool broken; /* Once set, the reader is at its end and every read gives zero. */
} pb_reader;

typedef struct {
    uint32_t tag;
    uint64_t number; /* The value of a varint or fixed field. */
    slice bytes;     /* The value of a length-delimited field. */
} pb_field;

static inline pb_reader pb_open(slice message) {
    const uint8_t *start = (const uint8_t *)(message.len ? message.ptr : "");
    return (pb_reader){.at = start, .end = start + message.len};
}

static inline bool pb_more(const pb_reader *r) { return r->at < r->end; }
static inline size_t pb_left(const pb_reader *r) { return (size_t)(r->end - r->at); }

/* Marks the message as malformed. */
static inline void pb_break(pb_reader *r) {
    r->at = r->end;
    r->broken = true;
}

static inline uint64_t pb_read_varint(pb_reader *r) {
    if (LIKELY(pb_more(r) && *r->at < 0x80)) return *r->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && pb_more(r); shift += 7) {
        uint8_t byte = *r->at++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return value;
    }
    pb_break(r);
    return 0;
}

static inline slice pb_read_raw(pb_reader *r, uint64_t size) {
    if (UNLIKELY(size > pb_left(r))) {
        pb_break(r);
        return SLICE("");
    }
    r->at += size;
    return (slice){(const char *)r->at - size, size};
}

/* Reads a little-endian number of `size` bytes, which is at most 8. */
static inline uint64_t pb_read_fixed(pb_reader *r, size_t size) {
    uint64_t value = 0;
    slice raw = pb_read_raw(r, size);
    if (LIKELY(raw.len == size)) memcpy(&value, raw.ptr, size);
    return value;
}

/* Reads a length and then that many bytes, which it borrows from the message. */
static inline slice pb_read_bytes(pb_reader *r) { return pb_read_raw(r, pb_read_varint(r)); }

static inline int64_t pb_unzigzag(uint64_t value) { return (int64_t)(value >> 1 ^ -(value & 1)); }
static inline uint64_t pb_zigzag(int64_t value) { return (uint64_t)value << 1 ^ -((uint64_t)value >> 63); }

static inline double pb_double(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t pb_double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Skips a group, protobuf's obsolete form of nesting. The reader is passed by value, so that in a hot loop it can stay
 * in registers. */
pb_reader pb_skip_group(pb_reader r);

/* Reads the next field. Returns false at the end of the message, and also when it is malformed, which sets `broken`. */
__attribute__((always_inline)) static inline bool pb_next(pb_reader *r, pb_field *f) {
    if (!pb_more(r)) return false;
    uint64_t tag = pb_read_varint(r);
    *f = (pb_field){.tag = (uint32_t)tag};
    if (UNLIKELY(tag < 8 || tag > UINT32_MAX)) {
        pb_break(r);
        return false;
    }
    if ((tag & 7) == 2) {
        f->bytes = pb_read_bytes(r);
    } else if ((tag & 7) == 0) {
        f->number = pb_read_varint(r);
    } else if ((tag & 7) == 1) {
        f->number = pb_read_fixed(r, 8);
    } else if ((tag & 7) == 5) {
        f->number = pb_read_fixed(r, 4);
    } else if ((tag & 7) == 3) {
        *r = pb_skip_group(*r);
    } else {
        pb_break(r);
    }
    return !r->broken;
}

/* These write values without a tag. The first needs room for PB_VARINT_MAX_BYTES, and returns how many it used. */
static inline size_t pb_encode_varint(char *out, uint64_t value) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7) out[size++] = (char)(value | 0x80);
    out[size++] = (char)value;
    return size;
}

static inline void pb_write_varint(buffer *out, uint64_t value) {
    if (buffer_reserve(out, PB_VARINT_MAX_BYTES)) out->len += pb_encode_varint(out->data + out->len, value);
}

static inline void pb_write_bytes(buffer *out, slice bytes) {
    pb_write_varint(out, bytes.len);
    buffer_append(out, bytes);
}

/* These write a field, with the tag for its number. */
void pb_put_varint(buffer *out, uint32_t number, uint64_t value);
void pb_put_fixed32(buffer *out, uint32_t number, uint32_t value);
void pb_put_fixed64(buffer *out, uint32_t number, uint64_t value);
void pb_put_double(buffer *out, uint32_t number, double value);
void pb_put_bytes(buffer *out, uint32_t number, slice bytes);

/* What is written between these two calls becomes a nested message. Give pb_end what pb_begin returned. */
size_t pb_begin(buffer *out, uint32_t number);
void pb_end(buffer *out, size_t begun);
