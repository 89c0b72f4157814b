/* time_slices.h: cuts a range of time into slices that each have about the same number of rows.
 *
 * A scan that reads many rows does so with a statement for a few slices at a time. That bounds what ClickHouse must
 * hold of a grouping, and tells how far a scan has got. The counts are only estimates: no answer depends on them. */
#pragma once

#include "store/clickhouse/read/scan_state.h"

#define CH_SLICE_ROWS (UINT64_C(1) << 20)

typedef struct {
    int64_t from_ns, to_ns;
    uint64_t rows;
} ch_time_slice;

typedef struct {
    buffer slices; /* They are the latest first, and together cover the whole range. Free it at the end. */
    scan_extent extent;
    ch_time_slice rest; /* What has yet to be cut, with the rows that have been counted in it. */
} ch_time_slices;

/* Cuts a range by the counts in the scan's summary. It asks nothing of a store that is smaller than one slice. */
bool ch_time_slices_find(ch_time_slices *out, ch_scan_state *state, int64_t from_ns, int64_t to_ns, error *err);

/* These three are the steps of that. The counts must come the latest first, and must not overlap. */
ch_time_slices ch_time_slices_begin(int64_t from_ns, int64_t to_ns, account *memory);
void ch_time_slices_count(ch_time_slices *s, ch_time_slice counted);
bool ch_time_slices_end(ch_time_slices *s, error *err);
