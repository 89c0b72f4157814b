/* summary_merge.h: a summary that is being made from other summaries, without their rows, or from a page of history.
 * For this folder only. */
#pragma once

#include "store/segment/read/contents.h"
#include "store/segment/write/summary_writer.h"
#include "store/summary/history.h"

typedef struct {
    const segment *result;
    summary_writer summary; /* Writes the result's summary. */
    size_t memory_bytes;

    const history *page; /* Unless it is NULL, there are no inputs. */
    segment *const *inputs;
    segment_reader **readers; /* One for each input, which it has selected. */
    size_t count;             /* The count of inputs. A rollup lowers it to as many as fit in memory. */
    segment_reader *current;  /* The reader whose input is to blame if damage is found now, or NULL. */

    size_t merge_bytes; /* What a later merge of the result will hold at once, beside the contents of its file. */
} summary_merge;

/* Each puts all that the inputs or the page have into m->summary, and sets m->merge_bytes. */
bool summary_merge_records(summary_merge *m, error *err);
bool summary_merge_points(summary_merge *m, error *err);
