/* thrift.h: as much of Thrift's compact protocol as Parquet's headers and footer need. For this folder only. */
#pragma once

#include "base/pb.h"

typedef enum { THRIFT_I32 = 5, THRIFT_I64, THRIFT_BINARY = 8, THRIFT_LIST, THRIFT_STRUCT = 12 } thrift_type;

/* One struct. Its fields are put in rising order, at most 15 apart, and it must be ended. */
typedef struct {
    buffer *out;
    unsigned last_field;
} thrift;

static inline void thrift_field(thrift *t, unsigned field, thrift_type type) {
    buffer_byte(t->out, (char)((field - t->last_field) << 4 | type));
    t->last_field = field;
}

static inline void thrift_end(thrift *t) { buffer_byte(t->out, 0); }
/* An item of a list. A struct there is `(thrift){out}`, and a binary is pb_write_bytes. */
static inline void thrift_item(buffer *out, size_t number) { pb_write_varint(out, pb_zigzag((int64_t)number)); }

static inline void thrift_i32(thrift *t, unsigned field, size_t number) {
    thrift_field(t, field, THRIFT_I32);
    thrift_item(t->out, number);
}

static inline void thrift_i64(thrift *t, unsigned field, size_t number) {
    thrift_field(t, field, THRIFT_I64);
    thrift_item(t->out, number);
}

static inline void thrift_binary(thrift *t, unsigned field, slice bytes) {
    thrift_field(t, field, THRIFT_BINARY);
    pb_write_bytes(t->out, bytes);
}

static inline thrift thrift_struct(thrift *t, unsigned field) {
    thrift_field(t, field, THRIFT_STRUCT);
    return (thrift){t->out};
}

/* Its items follow. */
static inline void thrift_list(thrift *t, unsigned field, thrift_type of, size_t count) {
    thrift_field(t, field, THRIFT_LIST);
    buffer_byte(t->out, (char)(MIN(count, 15) << 4 | of));
    if (count >= 15) pb_write_varint(t->out, count);
}
