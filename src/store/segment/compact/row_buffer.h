/* row_buffer.h: holds copies of rows that were read from segments, and writes them as a new segment whenever its memory
 * is full. For this folder only. */
#pragma once

#include "store/segment/compact/compact.h"

typedef struct row_buffer row_buffer;

/* The segments that it makes are of this kind, and are appended to `out`. Returns NULL without memory. */
row_buffer *row_buffer_create(const compactor *c, segment_kind kind, buffer *out);
/* Writes the remaining rows if `ok`, and frees the buffer. Returns whether all went well. */
bool row_buffer_finish(row_buffer *b, bool ok, error *err);

/* Returns an arena that lasts as long as the buffer, for the sources and series that rows point to. */
arena *row_buffer_lasting_memory(row_buffer *b);
/* Says which segment the next rows are from. Call it before adding any. */
void row_buffer_set_origin(row_buffer *b, const segment *from);
/* Says how much of the compactor's memory is taken by the row group from which the next rows come. */
void row_buffer_leave_room(row_buffer *b, size_t bytes);

/* Each copies the row and all that it points to, except its source or series, which must outlast the buffer. */
bool row_buffer_add_record(row_buffer *b, const record *row, uint64_t seq, error *err);
bool row_buffer_add_point(row_buffer *b, const point *p, error *err);
