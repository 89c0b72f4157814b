/* compact.h: makes segments from other segments, or from a page of history.
 *
 * Each function appends the segments that it makes to `out`, as write/writer.h describes, and leaves its inputs as they
 * are. One that fails because an input is damaged marks that input as suspect. */
#pragma once

#include "store/segment/write/writer.h"
#include "store/summary/history.h"

/* What compaction works with. It uses the writer, so it runs in the thread that does. */
typedef struct {
    segment_writer *writer;
    size_t memory_bytes; /* For what is read back, and for the writer's scratch memory. */
} compactor;

/* ---- Rewriting rows (rewrite.c) ---- */

/* Makes one segment of the inputs' rows, or more if they do not fit in memory. The inputs must be of one project,
 * signal and kind, and in order of arrival. */
bool compact_merge_rows(const compactor *c, segment *const *inputs, size_t count, buffer *out, error *err);

/* Copies the rows that are worth keeping, if there are any: logs of ERROR and above, and all spans of a trace in which
 * a span failed or a request was frustrated. Such a span is looked for in the `neighbours` too. */
bool compact_keep_rows(const compactor *c, const segment *from, segment *const *neighbours, size_t count, buffer *out,
                       error *err);

/* Copies whatever rows can be read of a damaged segment, and sets `*lost` to the count of the others. */
bool compact_salvage(const compactor *c, const segment *from, int64_t *lost, buffer *out, error *err);

/* ---- Merging summaries (summary_merge.c) ---- */

/* The caller keeps a merge of summaries to so many inputs, which stand for so many rows. */
#define SUMMARY_MERGE_INPUTS_MAX 32
#define SUMMARY_MERGE_ROWS_MAX ((int64_t)UINT32_MAX - 1)

/* Makes one summary without rows for all the inputs, which must be of one project, signal and Apdex threshold. */
bool compact_merge_summaries(const compactor *c, segment *const *inputs, size_t count, buffer *out, error *err);

/* Makes a rollup of the first two inputs, and of as many more as fit in memory. They must be one day's segments of
 * spans or logs in order of id, and the first may be the rollup of all that came before them. It fails with ERR_LIMIT
 * if not even two fit. */
bool compact_roll_up(const compactor *c, segment *const *inputs, size_t count, buffer *out, error *err);

/* Makes a summary without rows from a page that is not empty. It counts as having arrived before all rows. */
bool compact_import_history(const compactor *c, project_id project, const history *page, buffer *out, error *err);
