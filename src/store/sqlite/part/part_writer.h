/* part_writer.h: makes one part at a time, with all its blobs, in the connection's write transaction. Appends,
 * compaction, repair, kept rows and the summaries that outlast rows all come through here.
 *
 * Begin a part, add to it, and end it. What it stores depends on the content of its partition: for PART_SUMMARY the
 * rows that are added are only summarised. */
#pragma once

#include "store/sqlite/part/parts.h"
#include "store/summary/history.h"

typedef struct part_writer part_writer;

/* Borrows the connection, through which nothing else may add parts while the writer exists. */
bool part_writer_create(db *d, int64_t apdex_ns, part_writer **out, error *err);
void part_writer_destroy(part_writer *w); /* Accepts NULL. */

/* Begins a part, and discards any that was not ended. It borrows the partition's name until the part ends. */
void part_writer_begin(part_writer *w, const partition_key *partition);
/* Stores the part, unless it is empty, and describes it in `*out`. Running out of memory while adding shows here. */
bool part_writer_end(part_writer *w, part *out, error *err);

/* ---- Adding rows ---- */

/* Each adds a row of the part's signal. Whatever the row points to must last until the part ends, except for a record's
 * array of attributes and a point's `extra` struct. */
void part_writer_add_record(part_writer *w, const record *row, uint64_t seq);
void part_writer_add_point(part_writer *w, const point *row, uint64_t seq);
/* Whether the part has reached the bounds in parts.h, or `max_weight`. More may still be added. */
bool part_writer_is_full(const part_writer *w, size_t max_weight);

typedef bool record_predicate(void *context, const record *row);
/* Adds those rows of a stored part that `wants` accepts, or all if that is NULL. Points are always all added. */
bool part_writer_copy(part_writer *w, const part *from, record_predicate *wants, void *context, error *err);

/* ---- Adding summaries, to a part whose content is PART_SUMMARY ---- */

/* Adds a stored PART_SUMMARY, unless it was made for another Apdex threshold. `*merged` says whether it did. */
bool part_writer_merge_summary(part_writer *w, const part *summary, bool *merged, error *err);
/* Fills a part that has just begun with a stored PART_SUMMARY of spans or logs, and takes over its Apdex threshold. */
bool part_writer_copy_summary(part_writer *w, const part *summary, error *err);
/* Fills a part that has just begun with the spans or logs of a page of history, and takes over its Apdex threshold.
 * History counts as having arrived before all rows. */
bool part_writer_copy_history(part_writer *w, const history *page, error *err);
/* Adds one downsample of a page of history. */
bool part_writer_add_downsample(part_writer *w, const history *page, const history_downsample *added, error *err);
