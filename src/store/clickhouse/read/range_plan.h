/* range_plan.h: decides which parts of a scan's time range are read from a summary's cells, and which from rows. */
#pragma once

#include "store/clickhouse/read/scan_state.h"

typedef enum { CH_FROM_ROWS, CH_FROM_CELLS } ch_read_from;

typedef struct {
    int64_t width_ns; /* The width of the cells that it is read from, or 0 if it is read from rows. */
    int64_t from_ns, to_ns;
} ch_subrange;

static inline ch_read_from ch_subrange_reads(const ch_subrange *range) {
    return range->width_ns ? CH_FROM_CELLS : CH_FROM_ROWS;
}

/* There is one for the time whose rows have expired, one in the middle, and two edges for each of three widths. */
#define CH_SUBRANGES_MAX 8

/* Subranges that do not overlap, in no particular order. */
typedef struct {
    ch_subrange subranges[CH_SUBRANGES_MAX];
    size_t count;
    bool has_cells, has_rows;
    bool tentative; /* Its one cell may also hold rows from after the scan's range: see ch_plan_split_end. */
} ch_range_plan;

/* Divides the scan's range so that each part is read from the coarsest cells that lie within it and within a step.
 * Where rows have expired it takes cells of an hour even if they do not fit, and then marks the answer. */
ch_range_plan ch_plan_range(const ch_scan_state *state, int64_t step_ns);

/* Returns only that part of such a plan which is for the time whose rows have expired. It may be empty. */
ch_range_plan ch_plan_expired(const ch_scan_state *state, int64_t step_ns);

/* Returns a plan that reads a range from rows. It is empty if the range is. */
ch_range_plan ch_plan_rows(int64_t from_ns, int64_t to_ns);

/* Appends " FROM ... WHERE ..." for the subranges that are read from rows, or for those that are read from cells. The
 * plan must have such a subrange. */
void ch_put_plan(const ch_scan_state *state, ch_statement *s, const ch_range_plan *plan, ch_read_from from);

/* A range mostly ends now, inside a cell that has nothing later. That cell can then stand for the rows of the last
 * subrange, which under heavy ingest are millions. If the plan has such a subrange, this moves it to `rows`, makes
 * `cell` a tentative plan that may replace it, and returns true. Read `cell` with ch_put_all_or_none, and `rows` only
 * if that gives nothing. */
bool ch_plan_split_end(const ch_scan_state *state, ch_range_plan *plan, ch_range_plan *cell, ch_range_plan *rows);

/* Follows a GROUP BY of cells. The statement then gives no rows at all, unless the expression `last_ns` is before the
 * end of the scan's range for every group. */
void ch_put_all_or_none(const ch_scan_state *state, ch_statement *s, const char *last_ns);
