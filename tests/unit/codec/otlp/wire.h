/* wire.h: protobuf written by hand, in a notation short enough for tables of cases.
 *
 * A field is its number, a type and a value:
 *
 *     1v-5 varint     2z-5 zigzag     3q7 fixed64     4w7 fixed32     5d1.5 double
 *     6'text'         7x0aff bytes    8{...} message
 *
 * Without a number a value has no tag, as in the packed list 6{q1 q2}; then bytes have no length either. */
#pragma once

#include "base/buffer.h"

/* Appends the bytes of the notation, which is first formatted as by printf. */
void wire_put(buffer *out, const char *format, ...) PRINTF_LIKE(2);
