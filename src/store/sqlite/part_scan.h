/* part_scan.h: one scan's read transaction, and its way through the parts. For this folder only. */
#pragma once

#include "store/feed.h"
#include "store/sqlite/part/parts.h"
#include "store/sqlite/store_internal.h"

#define ROWS_BETWEEN_CHECKS 4096

typedef struct {
    sqlite_store *store;
    db *db;
    const scan *scan;
    feed feed;
    arena memory; /* For the part at hand. */
    buffer keys;
    part_content fallback; /* What it reads where the rows are gone: the kept ones, or the summaries. */
    uint64_t next_seq;
} part_scan;

/* On a connection that stays the caller's. Each must be finished or closed even if it fails. */
bool part_scan_start(part_scan *r, sqlite_store *d, db *reader, const scan *s, bool wants_rows, error *err);
bool part_scan_finish(part_scan *r, bool ok, error *err);
/* The same, on a connection of its own. */
bool part_scan_open(part_scan *r, engine *e, const scan *s, bool wants_rows, error *err);
bool part_scan_close(part_scan *r, bool ok, error *err);

/* Starts a statement for part_scan_query: the parts that overlap the scan. ?6 is left for the caller. */
#define PARTS_OF_SCAN                                                                                                  \
    PARTS_SELECT "WHERE project = ?1 AND signal = ?2 AND day BETWEEN ?3 / 86400000000000 AND ?4 / 86400000000000"      \
                 " AND max_ns >= ?3 AND min_ns < ?4 AND +holds IN (0, ?5) "
_Static_assert(DAY_NS == 86400000000000 && PART_ROWS == 0, "the statement has these");

db_query part_scan_query(part_scan *r, const char *sql, int64_t from_ns, int64_t to_ns);

/* Visits each part that the statement gives, and ends it. */
typedef bool part_visitor(part_scan *r, const part *p, void *context, error *err);
bool part_scan_visit_all(part_scan *r, db_query q, part_visitor *visit, void *context, error *err);
/* Visits one. Damage does not fail the scan, but marks its answer. */
bool part_scan_visit(part_scan *r, const part *p, part_visitor *visit, void *context, error *err);

/* For a summary or a sieve that could not be read: whether the rows can stand in for it. */
bool part_scan_can_use_rows(part_scan *r, const part *p, const error *err);
/* Clears `*may_match` only if no row of the part can match the filter. */
bool part_scan_may_match(part_scan *r, const part *p, bool *may_match, error *err);

/* Notes that the answer lacks what only the rows of a lasting summary could say. */
void part_scan_mark_rows_missing(const part_scan *r, const part *p);
/* The level of a summary that answers the scan. False if the rows must; if they are gone, the finest stands in. */
bool part_scan_find_level(const part_scan *r, const part *p, slice levels, slice *level);

static inline bool part_scan_check_cancel(const part_scan *r, size_t row, error *err) {
    return row % ROWS_BETWEEN_CHECKS != 0 || cancel_check(r->scan->cancel, err);
}
