/* part_scan.h: what all the scans share: a read transaction, and the way through the parts that it sees. For this
 * folder only. */
#pragma once

#include "store/feed.h"
#include "store/sqlite/part/coding.h"
#include "store/sqlite/store_internal.h"

/* What a scan needs of the times whose rows have been removed. */
typedef enum {
    PART_SCAN_ROWS,      /* It reads the kept rows. */
    PART_SCAN_SUMMARIES, /* It reads the summaries, unless its filter can only be evaluated on rows. */
} part_scan_mode;

typedef struct {
    sqlite_store *store;
    db *db;
    bool owns_db;
    uint64_t next_seq; /* The first sequence number that its own connection does not see. */
    const scan *scan;
    feed feed;
    part_content fallback; /* The kind of part that it reads besides PART_ROWS. */
    arena memory;          /* It holds what has been read of the current part, and is freed after each. */
    buffer bloom_keys;
} part_scan;

/* Each of these starts a scan, and adds the gaps that concern it to its caveats. It must be closed even if that fails.
 * The first takes a connection of its own, and the second borrows one that is in a read transaction. */
bool part_scan_open(part_scan *ps, engine *e, const scan *s, part_scan_mode mode, error *err);
bool part_scan_open_on(part_scan *ps, sqlite_store *store, db *reader, const scan *s, part_scan_mode mode, error *err);
/* Starts a worker's share of an open scan, on the same connection. `s` is the worker's copy of the scan. */
void part_scan_join(part_scan *ps, const part_scan *opened, const scan *s);
/* Returns `ok`, unless finishing the feed fails. */
bool part_scan_close(part_scan *ps, bool ok, error *err);

/* ---- Visiting parts ---- */

/* A statement for the parts that overlap a scan begins with this. Its own parameters start at ?6. */
#define PARTS_OF_SCAN PARTS_SELECT WHERE_PARTS_OF_SCAN
#define WHERE_PARTS_OF_SCAN                                                                                            \
    "WHERE project = ?1 AND signal = ?2 AND day BETWEEN ?3 / 86400000000000 AND ?4 / 86400000000000"                   \
    " AND max_ns >= ?3 AND min_ns < ?4 AND +holds IN (0, ?5) "
_Static_assert(DAY_NS == 86400000000000 && PART_ROWS == 0, "the statement has these numbers");

/* Starts a statement whose first five parameters are those of PARTS_OF_SCAN, for this range of time. */
db_query part_scan_query(part_scan *ps, const char *sql, int64_t from_ns, int64_t to_ns);

typedef bool part_visitor(part_scan *ps, const part *p, void *context, error *err);
/* Visits one part. If that fails because the part is damaged, the scan goes on: its answer is marked as partial, and
 * the writer is asked to repair the part. */
bool part_scan_visit(part_scan *ps, const part *p, part_visitor *visit, void *context, error *err);
/* Visits each part that a query gives in that way, and finishes the query. */
bool part_scan_visit_all(part_scan *ps, db_query q, part_visitor *visit, void *context, error *err);

/* ---- For visitors ---- */

/* Call this when a blob other than the rows could not be read, for the reason in `err`. It returns true if that is
 * damage and the part has rows to answer from instead. The writer is then asked to repair the part. */
bool part_scan_can_use_rows(part_scan *ps, const part *p, const error *err);
/* Sets `*may_match` to false if the part's Bloom filter shows that no row can match, and otherwise to true. */
bool part_scan_may_match(part_scan *ps, const part *p, bool *may_match, error *err);

/* Marks the answer as lacking what only the removed rows of this part could have said. */
void part_scan_mark_rows_missing(const part_scan *ps, const part *p);
/* Passes the names of attributes on to a scan that collects them. */
bool part_scan_report_keys(const part_scan *ps, const text_list *keys, error *err);
/* Finds the level of a part's summary that answers the scan exactly. If there is none, it returns false, so that the
 * rows are read. If they are gone, it gives the finest level instead, and marks the answer as being by the hour. */
bool part_scan_find_level(const part_scan *ps, const part *p, slice levels, slice *level);

#define PART_SCAN_ROWS_PER_CHECK 4096

/* Call this with the count of each row. Once in so many rows it fails if the scan has been cancelled. */
static inline bool part_scan_check_cancel(const part_scan *ps, size_t row, error *err) {
    if (row % PART_SCAN_ROWS_PER_CHECK != 0) return true;
    return cancel_check(ps->scan->cancel, err);
}
