/* compact.h: makes segments from others. Each function appends to `out` as write.h says. One that fails because an
 * input is damaged marks that input as suspect. */
#pragma once

#include "store/retention.h"
#include "store/segment/write/writer.h"
#include "store/summary/history.h"

/* The inputs are of one project and signal, hold the same, and are in order of arrival. Their rows become one segment,
 * or more if they weigh more than the writer's memory. */
bool compact_merge_rows(segment_writer *w, segment *const *inputs, size_t count, buffer *out, error *err);

/* One summary without rows for all the inputs, which are of one project, signal and Apdex threshold. */
bool compact_merge_summaries(segment_writer *w, segment *const *inputs, size_t count, buffer *out, error *err);
#define SUMMARY_MERGE_INPUTS_MAX 32
#define SUMMARY_MERGE_ROWS_MAX ((int64_t)UINT32_MAX - 1)

/* A summary without rows that has what the page has, which is not empty. It counts as having arrived before all rows.
 */
bool compact_import_history(segment_writer *w, project_id project, const history *page, buffer *out, error *err);

/* A rollup of the first two inputs, and of as many more as there is memory for. They are a day's segments of spans or
 * logs in order of id, and the first may be the rollup of all that came before them. ERR_LIMIT if two are too many. */
bool compact_roll_up(segment_writer *w, segment *const *inputs, size_t count, buffer *out, error *err);

/* Copies the rows that are worth keeping, if there are any: logs of ERROR and above, and all spans of a trace in which
 * a span failed or a request was frustrated. Such a span is looked for in the `neighbours` too. */
bool compact_keep_rows(segment_writer *w, const segment *from, segment *const *neighbours, size_t count, buffer *out,
                       error *err);

/* Seals again whatever can be read of a segment with rows, and sets `*lost` to the count of the others. */
bool compact_salvage(segment_writer *w, const segment *from, int64_t *lost, buffer *out, error *err);
