/* cursor.h: divides the reading of one segment among the workers of a scan. Any of them may call these at any time. */
#pragma once

#include "store/scan_worker.h"

/* A cursor of zeros is at the start. */
typedef struct {
    atomic_bool summary_is_taken;
    atomic_size_t groups_taken;
    atomic_uint_least64_t rows_read;
} segment_cursor;

/* Returns true to just one caller, who then gives the sink what the summary answers. */
static inline bool segment_cursor_take_summary(segment_cursor *c) {
    return !atomic_exchange(&c->summary_is_taken, true);
}

/* Takes one of so many row groups, unless none is left. `*passed` is how many were taken before it. */
static inline bool segment_cursor_take(segment_cursor *c, size_t group_count, size_t *passed) {
    *passed = atomic_fetch_add(&c->groups_taken, 1);
    return *passed < group_count;
}

/* Counts the rows of a row group towards the scan's progress. */
static inline void segment_cursor_count_read(segment_cursor *c, scan_worker *w, size_t rows) {
    atomic_fetch_add(&c->rows_read, rows);
    scan_worker_count_done(w, rows);
}
