/* part_writer.h: makes one part at a time, within the connection's transaction. Appends, merges, repairs, kept rows and
 * lasting summaries all come through here. */
#pragma once

#include "store/sqlite/part/parts.h"
#include "store/summary/history.h"

typedef struct part_writer part_writer;

/* In the `kinds` of a lasting summary. One that an earlier release wrote lacks it, and has whole messages. */
#define PART_IS_MASKED (1 << 8)

bool part_writer_create(db *d, int64_t apdex_ns, part_writer **out, error *err);
void part_writer_destroy(part_writer *w); /* Takes NULL. */

/* Forgets any part that was not ended. Borrows the name. */
void part_writer_begin(part_writer *w, const partition_key *of);
/* `row` is a point or a record. What it points to must last until the part ends, but for a record's list of attributes
 * and a point's `extra` struct. */
void part_writer_add(part_writer *w, const void *row, uint64_t seq);
/* By the bounds of every part, or by `max_weight`. More may still be added. */
bool part_writer_is_full(const part_writer *w, size_t max_weight);
/* Stores the part, unless it is empty, and describes it. */
bool part_writer_end(part_writer *w, part *out, error *err);

/* Adds those rows of a stored part that `wants` accepts, or all if that is NULL. Points are always added. */
typedef bool record_predicate(void *context, const record *row);
bool part_writer_copy(part_writer *w, const part *from, record_predicate *wants, void *context, error *err);
/* Adds one lasting summary to another, unless it was made for another Apdex threshold. */
bool part_writer_merge_summary(part_writer *w, const part *summary, bool *joined, error *err);
/* Fills a summary that has just begun with one of spans or logs, whatever its threshold. */
bool part_writer_copy_summary(part_writer *w, const part *summary, error *err);
/* Fills one with a page's spans or logs, or adds one of its runs. They count as having arrived before all rows. */
bool part_writer_copy_history(part_writer *w, const history *page, error *err);
bool part_writer_add_downsample(part_writer *w, const history *page, const history_downsample *r, error *err);
