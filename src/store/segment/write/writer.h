/* writer.h: turns batches into segments. */
#pragma once

#include "model/batch.h"
#include "store/segment/segment.h"

/* For one thread.
 *
 * Whatever makes segments appends a reference to each to a list, also when it fails. Their files are then synced, but
 * not their folder. */
typedef struct {
    const segment_dir *dir;
    struct parquet_reader *reader; /* For making segments from others. */
    size_t memory_bytes;           /* For rows that are read back, and for `scratch`. */
    size_t row_group_bytes;        /* Writing holds about twice this. */
    int64_t apdex_ns;
    int64_t next_id;
    buffer scratch; /* Kept between seals, because fresh memory costs a page fault for every 80 rows. */
} segment_writer;

/* What a writer needs for each row, beside a row group and the index. */
#define SEGMENT_SCRATCH_PER_ROW 52

/* Gives back what the writer keeps between seals. It stays usable. */
void segment_writer_release_memory(segment_writer *w);

/* Makes a segment for each project and each day that has enough rows. The batches are of one signal, in order of
 * arrival, with at most SEGMENT_ROWS_MAX rows. */
bool segment_write(segment_writer *w, batch *const *batches, size_t count, buffer *segments, error *err);
