/* scan_state.h: what every scan needs.
 *
 * A scan first reads the definitions of the sources or series in its range, and then skips any row whose own it lacks.
 * Definitions are stored before their rows, so such a row was not acknowledged when the scan began. */
#pragma once

#include "base/table.h"
#include "store/clickhouse/store.h"
#include "store/feed.h"

typedef struct {
    ch_link *link;
    const scan *scan;
    feed feed;
    ch_horizon horizon;
    ch_history_extent history;
    table sources; /* Of source, by the low half of its id. */
    /* For each term of the filter: it names an attribute that no record in the range has. */
    bool key_unused[2 * FILTER_MAX_TERMS];
    table used_names; /* A set: the names of the records' attributes that the other terms look at, if they are known. */
} ch_reading;

/* Must be closed even if it fails. Closing returns `ok`, unless matching ran out of memory. */
bool ch_reading_open(ch_reading *r, engine *e, const scan *s, error *err);
bool ch_reading_close(ch_reading *r, bool ok, error *err);

/* Calls that end when they, or the scan, are cancelled. */
ch_call ch_cancellable_call(const cancel *watched);
ch_call ch_reading_call(const ch_reading *r);
/* A statement that has its CH_SELECT. */
ch_statement ch_select(const ch_reading *r);
/* Runs and frees it. */
bool ch_fetch(const ch_reading *r, ch_statement *s, ch_take_row *take, void *context, error *err);

/* These append to a statement. The first: " FROM table WHERE " and the project; each other: " AND " and more. */
void ch_put_from(const ch_reading *r, ch_statement *s, ch_table from);
void ch_put_days(const ch_reading *r, ch_statement *s);
void ch_put_range(ch_statement *s, const char *column, int64_t from_ns, int64_t to_ns);
/* The rows that a sink may take, and then their order. */
void ch_put_window(ch_statement *s, const record_spec *window);

/* Marks the answer, for when it needs rows that may have expired. */
void ch_need_rows(const ch_reading *r);

/* The scan's range in stretches, each to be read from the coarsest cells that lie within it and within a step. */
typedef struct {
    struct ch_stretch {
        int64_t width_ns; /* 0 for rows. */
        int64_t from_ns, to_ns;
    } stretches[8];
    size_t count;
    bool has_cells, has_rows;
    bool tentative; /* Its cell may hold rows from after the range. */
} ch_cover;

ch_cover ch_cover_range(const ch_reading *r, int64_t step_ns);
/* Appends " FROM ... WHERE ..." for the stretches of one kind. */
void ch_put_cover(const ch_reading *r, ch_statement *s, const ch_cover *cover, bool cells);

/* A range mostly ends now, inside a cell that has nothing later. That cell can then stand for the rows of the last
 * stretch, which under heavy ingest are millions. If there is such a stretch, this moves it from `cover` to `rows`, and
 * gives the cell that may replace it. */
bool ch_cover_take_end(const ch_reading *r, ch_cover *cover, ch_cover *cell, ch_cover *rows);
/* After a GROUP BY of cells: no rows at all, unless the `last_ns` of every group is in the range. */
void ch_put_all_or_none(const ch_reading *r, ch_statement *s, const char *last_ns);
