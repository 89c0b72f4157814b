/* writer.h: turns batches of rows into segments.
 *
 * A writer is for one thread at a time. Every function that makes segments appends a reference to each to a list (see
 * segments_add), even if it then fails, so that the caller can remove their files. On success the files are synced, but
 * their folder is not. */
#pragma once

#include "model/batch.h"
#include "store/segment/segment.h"

/* The memory that writing takes for each row, beside one row group and the index. */
#define SEGMENT_SCRATCH_PER_ROW 52

typedef struct {
    const segment_dir *dir;
    size_t row_group_bytes; /* A row group ends at this size. Writing holds about twice as much. */
    int64_t apdex_ns;       /* The threshold by which summaries of spans count. */
} segment_writer_options;

typedef struct segment_writer segment_writer;

/* Returns NULL without memory. */
segment_writer *segment_writer_create(segment_writer_options options);
/* `w` may be NULL. */
void segment_writer_destroy(segment_writer *w);

int64_t segment_writer_apdex_ns(const segment_writer *w);

/* The writer numbers its segments consecutively. Set the first id before it makes any. */
void segment_writer_set_next_id(segment_writer *w, int64_t id);
int64_t segment_writer_next_id(const segment_writer *w);

/* Frees the scratch memory that the writer keeps between calls. It stays usable. */
void segment_writer_release_memory(segment_writer *w);

/* Makes a segment for each project and each day that has enough rows. The batches must be of one signal and in order of
 * arrival, and have from 1 to SEGMENT_ROWS_MAX rows in all. */
bool segment_write(segment_writer *w, batch *const *batches, size_t count, buffer *segments, error *err);

/* Makes a single segment of the batches, which must be of one project. `facts` has what the rows do not tell: the kind,
 * the range of seqs, and the memory that merging takes. */
bool segment_write_one(segment_writer *w, batch *const *batches, size_t count, segment_facts facts, buffer *segments,
                       error *err);

/* Gives a new segment its id and appends it to `segments`, for a caller that writes its summary itself. The result is
 * borrowed from that list, and is NULL without memory. */
segment *segment_writer_begin(segment_writer *w, signal_kind signal, segment_facts facts, buffer *segments);
