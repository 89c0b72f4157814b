/* thrift_reader.h: reads what thrift.h writes. For this folder only.
 *
 *     for (thrift_reader t = {.in = &bytes}; thrift_next(&t);) {
 *         switch (t.tag) {
 *         case THRIFT_TAG(3, THRIFT_I64): rows = thrift_read_size(&bytes); break;
 *         default: thrift_skip(&t); break;
 *         }
 *     }
 *
 * Whatever is malformed breaks the pb_reader, so a caller checks that once, at the end. */
#pragma once

#include "codec/parquet/thrift.h"

#define THRIFT_TAG(field, type) ((field) << 4 | (type))

/* Reads one struct. */
typedef struct {
    pb_reader *in;
    uint64_t tag; /* That of the field whose value comes next. */
} thrift_reader;

/* Moves to the next field, whose value the caller must then read or skip. Returns false at the struct's end. */
static inline bool thrift_next(thrift_reader *t) {
    uint64_t head = pb_read_fixed(t->in, 1);
    if (head == 0) return false;
    if (head >> 4 == 0) pb_break(t->in); /* This would be the long form, for fields that are more than 15 apart. */
    t->tag = THRIFT_TAG((t->tag >> 4) + (head >> 4), head & 15);
    return !t->in->broken;
}

/* Reads an integer that must not be negative. */
static inline size_t thrift_read_size(pb_reader *in) {
    uint64_t zigzag = pb_read_varint(in);
    if (zigzag & 1) pb_break(in);
    return in->broken ? 0 : zigzag >> 1;
}

/* Reads the head of a list whose items must have this type, and returns their count. That is at most the bytes left. */
size_t thrift_read_list(pb_reader *in, thrift_type of);

/* These skip the value of the current field, and a whole struct. */
void thrift_skip(thrift_reader *t);
void thrift_skip_struct(pb_reader *in);
