/* part_scan.h: one scan's read transaction, and its way through the parts. For this folder only. */
#pragma once

#include "store/feed.h"
#include "store/sqlite/write/writer_internal.h"

#define ROWS_BETWEEN_CHECKS 4096

typedef struct {
    depot *depot;
    db *db;
    const scan *scan;
    feed feed;
    arena memory; /* For the part at hand. */
    buffer keys;
    part_holds remains; /* What it reads where the rows are gone: the kept ones, or the summaries. */
    uint64_t next_seq;
} reading;

/* A connection in a read transaction, and the first sequence number that it does not see. */
bool depot_borrow_reader(depot *d, db **out, uint64_t *next_seq, error *err);
void depot_return_reader(depot *d, db *reader); /* Takes NULL. */

/* On a connection that stays the caller's. Each must be finished or closed even if it fails. */
bool reading_start(reading *r, depot *d, db *reader, const scan *s, bool wants_rows, error *err);
bool reading_finish(reading *r, bool ok, error *err);
/* The same, on a connection of its own. */
bool reading_open(reading *r, engine *e, const scan *s, bool wants_rows, error *err);
bool reading_close(reading *r, bool ok, error *err);

/* Starts a statement for reading_ask: the parts that overlap the scan. ?6 is left for the caller. */
#define PARTS_OF_SCAN                                                                                                  \
    PARTS_SELECT "WHERE project = ?1 AND signal = ?2 AND day BETWEEN ?3 / 86400000000000 AND ?4 / 86400000000000"      \
                 " AND max_ns >= ?3 AND min_ns < ?4 AND +holds IN (0, ?5) "
_Static_assert(DAY_NS == 86400000000000 && PART_WHOLE == 0, "the statement has these");

db_query reading_ask(reading *r, const char *sql, int64_t from_ns, int64_t to_ns);

/* Visits each part that the statement gives, and ends it. */
typedef bool part_visitor(reading *r, const part *p, void *context, error *err);
bool reading_visit(reading *r, db_query q, part_visitor *visit, void *context, error *err);
/* Visits one. Damage does not fail the scan, but marks its answer. */
bool reading_visit_part(reading *r, const part *p, part_visitor *visit, void *context, error *err);

/* For a summary or a sieve that could not be read: whether the rows can stand in for it. */
bool reading_falls_back(reading *r, const part *p, const error *err);
/* Clears `*may_match` only if no row of the part can match the filter. */
bool reading_sift(reading *r, const part *p, bool *may_match, error *err);

/* Notes that the answer lacks what only the rows of a lasting summary could say. */
void reading_miss_rows(const reading *r, const part *p);
/* The level of a summary that answers the scan. False if the rows must; if they are gone, the finest stands in. */
bool reading_find_level(const reading *r, const part *p, slice levels, slice *level);

static inline bool reading_may_go_on(const reading *r, size_t row, error *err) {
    return row % ROWS_BETWEEN_CHECKS != 0 || cancel_check(r->scan->cancel, err);
}
