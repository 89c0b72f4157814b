#include "codec/parquet/thrift_reader.h"

/* Parquet's structs and lists nest about half as deep. */
#define DEPTH_MAX 16

static size_t read_list_head(pb_reader *in, unsigned *type) {
    uint64_t head = pb_read_fixed(in, 1);
    uint64_t count = head >> 4 == 15 ? pb_read_varint(in) : head >> 4;
    *type = head & 15;
    if (count > pb_left(in)) pb_break(in);
    return in->broken ? 0 : count;
}

size_t thrift_read_list(pb_reader *in, thrift_type of) {
    unsigned type;
    size_t count = read_list_head(in, &type);
    if (type != of) pb_break(in);
    return in->broken ? 0 : count;
}

/* These take the reader by value, so that it stays in registers: a footer has thousands of chunks to skip. */
static pb_reader skip_nested(pb_reader in, unsigned type, unsigned depth);

static inline pb_reader skip_value(pb_reader in, unsigned type, unsigned depth) {
    if (type == THRIFT_I32 || type == THRIFT_I64) {
        pb_read_varint(&in);
    } else if (type == THRIFT_BINARY) {
        pb_read_bytes(&in);
    } else {
        in = skip_nested(in, type, depth + 1);
    }
    return in;
}

static pb_reader skip_nested(pb_reader in, unsigned type, unsigned depth) {
    if (depth <= DEPTH_MAX && type == THRIFT_STRUCT) {
        for (thrift_reader t = {.in = &in}; thrift_next(&t);) in = skip_value(in, t.tag & 15, depth);
    } else if (depth <= DEPTH_MAX && type == THRIFT_LIST) {
        unsigned item_type;
        for (size_t left = read_list_head(&in, &item_type); left && !in.broken; left--)
            in = skip_value(in, item_type, depth);
    } else {
        pb_break(&in);
    }
    return in;
}

void thrift_skip(thrift_reader *t) { *t->in = skip_value(*t->in, t->tag & 15, 0); }

void thrift_skip_struct(pb_reader *in) { *in = skip_nested(*in, THRIFT_STRUCT, 0); }
