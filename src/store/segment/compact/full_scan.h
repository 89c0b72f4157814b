/* full_scan.h: a scan with no filter, range or deadline, by which compaction reads its inputs. For this folder only. */
#pragma once

#include "store/segment/read/contents.h"

/* It points into itself, so it cannot move. */
typedef struct {
    filter everything;
    cancel never;
    scan_caveats caveats;
    scan scan;
} full_scan;

static inline const scan *full_scan_init(full_scan *s) {
    *s = (full_scan){.never.deadline_ns = NEVER_NS};
    s->scan = (scan){.to_ns = INT64_MAX, .filter = &s->everything, .cancel = &s->never, .caveats = &s->caveats};
    return &s->scan;
}

/* Does what segment_reader_finish does, and first marks the reader's segment as suspect if damage is why `ok`
 * is false. */
static inline bool full_scan_finish(segment_reader *r, bool ok, error *err) {
    if (!ok) segment_reader_skip_damage(r, err);
    return segment_reader_finish(r, ok, err);
}
