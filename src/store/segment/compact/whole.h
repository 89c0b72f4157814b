/* whole.h: a scan of everything, for reading segments in order to make others. For this folder only. */
#pragma once

#include "store/segment/read/reader.h"

/* It points into itself, so it cannot move. */
typedef struct {
    filter everything;
    cancel never;
    scan_caveats caveats;
    scan scan;
} whole_scan;

static inline const scan *whole_scan_init(whole_scan *w) {
    *w = (whole_scan){.never.deadline_ns = NEVER_NS};
    w->scan = (scan){.to_ns = INT64_MAX, .filter = &w->everything, .cancel = &w->never, .caveats = &w->caveats};
    return &w->scan;
}

/* segment_reader_finish, which also marks the reader's segment if its damage is why `ok` is false. */
static inline bool whole_scan_finish(segment_reader *r, bool ok, error *err) {
    if (!ok) segment_reader_survive(r, err);
    return segment_reader_finish(r, ok, err);
}
