/* segment_queue.h: shares out the segments of a view among the workers of a scan. For this folder only.
 *
 * Opening a segment costs as much as reading a few of its row groups. So each worker takes whole segments for as long
 * as there are any, and only then joins those that others are still reading. Damage is skipped, with a caveat. */
#pragma once

#include "store/native/view.h"

typedef struct {
    native_store *store;
    const view *view;
    buffer shares; /* What the workers share of each segment. */
    atomic_size_t taken;
} segment_queue;

/* The queue borrows the view, whose segments it hands out in their order. Free it even if this fails. */
bool segment_queue_init(segment_queue *q, native_store *store, const view *v, const scan *asked, error *err);
void segment_queue_free(segment_queue *q);

/* Leaves out the segments that a rollup has answered for. No worker may have begun to take segments. */
void segment_queue_drop_covered(segment_queue *q, const segment *rollup, scan_worker *w);

/* Reads as much of a segment as the cursor still has. */
typedef bool segment_task(void *context, segment_reader *r, const segment *from, segment_cursor *cursor, scan_worker *w,
                          error *err);

/* Runs the task on segments that no worker has begun, until there are none. */
bool segment_queue_take_all(segment_queue *q, segment_reader *r, scan_worker *w, segment_task *task, void *context,
                            error *err);
/* Runs the task on each segment that is not finished, in order, along with whoever else is reading it. */
bool segment_queue_join_all(segment_queue *q, segment_reader *r, scan_worker *w, segment_task *task, void *context,
                            error *err);
