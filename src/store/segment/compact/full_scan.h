/* full_scan.h: a scan of everything, for reading segments in order to make others. For this folder only. */
#pragma once

#include "store/segment/read/reader_internal.h"

/* It points into itself, so it cannot move. */
typedef struct {
    filter everything;
    cancel never;
    scan_caveats caveats;
    scan scan;
} full_scan;

static inline const scan *full_scan_init(full_scan *w) {
    *w = (full_scan){.never.deadline_ns = NEVER_NS};
    w->scan = (scan){.to_ns = INT64_MAX, .filter = &w->everything, .cancel = &w->never, .caveats = &w->caveats};
    return &w->scan;
}

/* segment_reader_finish, which also marks the reader's segment if its damage is why `ok` is false. */
static inline bool full_scan_finish(segment_reader *r, bool ok, error *err) {
    if (!ok) segment_reader_skip_damage(r, err);
    return segment_reader_finish(r, ok, err);
}
