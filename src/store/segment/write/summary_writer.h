/* summary_writer.h: a segment's summary while it is being made, from rows or by compaction. summary.h has the format.
 *
 * The writers of its pieces (groups, keys, dimensions, exceptions, families and levels) each put their parts into
 * `file` and their fields into `root`. A lack of memory in either is remembered, and summary_writer_save reports it. */
#pragma once

#include "base/table.h"
#include "store/segment/segment.h"
#include "store/segment/summary.h"
#include "store/segment/write/container_writer.h"

typedef struct {
    segment *segment;
    table sources; /* A listed_source for each id, in order of their numbers. */
    container_writer file;
    buffer root;
} summary_writer;

typedef struct {
    const source *source;
    uint32_t number;
} listed_source;

/* Borrows the segment, whose facts it completes. */
void summary_writer_init(summary_writer *w, segment *of);
void summary_writer_free(summary_writer *w);

/* Lists the source unless it is listed already, and borrows it. Returns NULL without memory. */
const listed_source *summary_writer_add_source(summary_writer *w, const source *from);

/* Puts a count and that many encoded items into a field of the root, and frees `items`. */
void summary_writer_put_list(summary_writer *w, uint32_t field, size_t count, buffer *items);
/* Puts a list that levels_put has made into the root, as the levels of the groups, and frees it. */
void summary_writer_put_levels(summary_writer *w, buffer *list);
/* Puts the segment's Apdex threshold into the root, if it is one of spans. */
void summary_writer_put_apdex(summary_writer *w);

/* Returns the size that the root has reached, before compression. */
static inline size_t summary_writer_root_bytes(const summary_writer *w) { return w->root.len; }

/* Writes and syncs the summary, which must be the segment's last file. It then adds the sizes and the checksums of the
 * summary and of any index to the segment's facts. */
bool summary_writer_save(summary_writer *w, error *err);
