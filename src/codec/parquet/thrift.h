/* thrift.h: as much of Thrift's compact protocol as Parquet's headers and footer need. For this folder only. */
#pragma once

#include "base/pb.h"

/* These are Thrift's numbers, which files hold. */
typedef enum { THRIFT_I32 = 5, THRIFT_I64 = 6, THRIFT_BINARY = 8, THRIFT_LIST = 9, THRIFT_STRUCT = 12 } thrift_type;

/* Writes one struct. Its fields must be put in rising order, at most 15 apart, and be followed by thrift_end. */
typedef struct {
    buffer *out;
    unsigned last_field;
} thrift_writer;

static inline void thrift_field(thrift_writer *t, unsigned field, thrift_type type) {
    assert(field > t->last_field && field - t->last_field <= 15);
    buffer_byte(t->out, (char)((field - t->last_field) << 4 | type));
    t->last_field = field;
}

static inline void thrift_end(thrift_writer *t) { buffer_byte(t->out, 0); }
/* Puts an integer as an item of a list. An item that is a struct gets a new thrift_writer, and a binary is
 * pb_write_bytes. */
static inline void thrift_item(buffer *out, size_t number) { pb_write_varint(out, pb_zigzag((int64_t)number)); }

static inline void thrift_i32(thrift_writer *t, unsigned field, size_t number) {
    thrift_field(t, field, THRIFT_I32);
    thrift_item(t->out, number);
}

static inline void thrift_i64(thrift_writer *t, unsigned field, size_t number) {
    thrift_field(t, field, THRIFT_I64);
    thrift_item(t->out, number);
}

static inline void thrift_binary(thrift_writer *t, unsigned field, slice bytes) {
    thrift_field(t, field, THRIFT_BINARY);
    pb_write_bytes(t->out, bytes);
}

/* Begins a field that is a struct, and returns the writer for that. */
static inline thrift_writer thrift_struct(thrift_writer *t, unsigned field) {
    thrift_field(t, field, THRIFT_STRUCT);
    return (thrift_writer){t->out};
}

/* Begins a field that is a list. The caller then appends its `count` items. */
static inline void thrift_list(thrift_writer *t, unsigned field, thrift_type of, size_t count) {
    thrift_field(t, field, THRIFT_LIST);
    buffer_byte(t->out, (char)(MIN(count, 15) << 4 | of));
    if (count >= 15) pb_write_varint(t->out, count);
}
