/* scan_state.h: what every scan needs while it runs, and the clauses that its statements have in common.
 *
 * A scan first reads the definitions of the sources or series in its range, and then skips any row whose definition it
 * lacks. Definitions are stored before their rows, so such a row was not acknowledged when the scan began. */
#pragma once

#include "base/table.h"
#include "store/clickhouse/db/inventory.h"
#include "store/clickhouse/db/schema.h"
#include "store/feed.h"
#include "store/scan_worker.h"

typedef struct {
    ch_link *link;
    const scan *scan;
    feed feed;
    ch_horizon horizon;
    ch_history_extent history;
    uint64_t stored_rows; /* About how many rows of the signal there are, in all projects. */
    int refusal;          /* ClickHouse's code for the error of the last statement, or 0. */

    /* Only scans of spans, logs and exceptions use the rest. record_reader.h and attribute_names.h fill it. */
    table sources;    /* It maps the low half of a source's id to the `source`. */
    bool knows_names; /* The next two members have been filled. */
    /* This is true for each term of the filter that names an attribute which no record in the range has. */
    bool key_unused[2 * FILTER_MAX_TERMS];
    table used_names; /* The set of the attribute names that the other terms and a request's keys look at. */
} ch_scan_state;

/* Also tells the scan's caveats from when on there are summaries. ch_scan_finish must follow. */
void ch_scan_init(ch_scan_state *state, ch_link *link, ch_inventory *inventory, const scan *s);

/* Frees the state. Returns `ok`, unless matching ran out of memory on the way. */
bool ch_scan_finish(ch_scan_state *state, bool ok, error *err);

/* Each marks the answer as partial if some rows that it needs may be missing: those that have expired, or those of
 * which a migration has brought only summaries. */
void ch_note_expired_rows(const ch_scan_state *state);
void ch_note_rows_not_migrated(const ch_scan_state *state);

/* Returns a call that is given up when the scan is cancelled. */
ch_call ch_scan_call(const ch_scan_state *state);

/* Begins a statement with CH_SELECT, to which the caller appends the columns. */
ch_statement ch_select(const ch_scan_state *state);

/* Runs a statement, gives each row to `take`, and frees the statement. */
bool ch_fetch(ch_scan_state *state, ch_statement *s, ch_take_row *take, void *context, error *err);

/* Appends " FROM table WHERE ", and a condition for the scan's project and signal. */
void ch_put_from(const ch_scan_state *state, ch_statement *s, ch_table from);

/* Appends " AND ", and a condition that the column `day` is a day of the scan's range. */
void ch_put_days(const ch_scan_state *state, ch_statement *s);

/* Appends " AND ", and a condition that a column is at least `from` and less than `to`. */
void ch_put_range(ch_statement *s, const char *column, int64_t from, int64_t to);

/* Appends " AND ", the conditions on a row's position that follow from the spec, and the search's ORDER BY. */
void ch_put_window(ch_statement *s, const record_spec *window);
