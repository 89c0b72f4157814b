/* row_buffer.h: holds rows that were read from segments, and seals them again whenever the writer's memory is full. For
 * this folder only. */
#pragma once

#include "base/table.h"
#include "store/segment/write/writer.h"

#define RESTOCK_CACHE_BITS 14

typedef struct {
    segment_writer *writer;
    segment_kind holds;
    buffer *out;
    arena lasting; /* For the sources and series that rows point to, which the caller keeps here. */
    table keys;

    const segment *from; /* The caller sets it, to where the next rows are from. */
    segment_facts group_key;
    arena memory;
    buffer batches;
    size_t rows;
    /* Rows share what they repeat, as they do in the head. */
    const slice *texts[1 << RESTOCK_CACHE_BITS];
    const attribute *attributes[1 << RESTOCK_CACHE_BITS];
} restock;

/* NULL without memory. */
restock *restock_create(segment_writer *w, segment_kind holds, buffer *out);
/* Seals the remaining rows if `ok`, and frees `r`, which may be NULL. */
bool restock_finish(restock *r, bool ok, error *err);

/* Each copies all that the row points to, but for its source or series. */
bool restock_add_record(restock *r, const record *row, uint64_t seq, error *err);
bool restock_add_point(restock *r, const point *p, error *err);
