/* summary_merge.h: a summary that is being made from other summaries, without their rows, or from a page of history.
 * For this folder only. */
#pragma once

#include "store/segment/read/reader_internal.h"
#include "store/segment/write/builder.h"
#include "store/summary/history.h"

typedef struct {
    draft draft;
    const history *page;     /* Unless it is NULL, there are no inputs. */
    segment_reader *inputs;  /* Each with its segment selected. */
    size_t count;            /* A rollup lowers it to as many as it has memory for. */
    segment_reader *reading; /* The one to blame for damage. */
    size_t weight;           /* Of what merging the result will hold at once, beside the file's contents. */
} digest;

bool digest_records(digest *d, error *err);
bool digest_points(digest *d, error *err);
