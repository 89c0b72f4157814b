/* receipt_column.h: keeps each request's receipt on one of its rows, and finds the writes that are stored already.
 *
 * ClickHouse has no transactions, so a receipt in a table of its own could be there without its rows, or the other way
 * round. And other servers write too, so the receipts in this one's memory need not be all.
 *
 * A search for receipts reads a granule of every recent part, whereas a table's count of rows is at hand. While that
 * grows by just what this server has acknowledged, nobody else has stored anything, and no search is needed. */
#pragma once

#include "store/clickhouse/repair.h"

/* What the column `receipt` holds, where it is not empty. It says enough of the insert to tell whether that is whole.
 */
typedef struct {
    hash128 request;
    ch_extent insert;
} ch_receipt;

/* Of one signal. Zero is ready for use. */
typedef struct {
    uint64_t expected_rows;  /* The last count. The writer adds the rows that it acknowledges. */
    int64_t search_until_ns; /* Steady time. Until then a receipt may be alive that this server has not seen. */
} ch_receipt_watch;

ch_extent ch_extent_of(const engine_write *writes);
/* Which row of the write carries its receipt: the first with a time of its own. SIZE_MAX if none does. */
size_t ch_receipt_row(const engine_write *write);

/* Sets `stored_before` in a list of writes of one signal. `patience` has the `may_go_on`. */
bool ch_find_stored(ch_link *link, ch_call patience, ch_receipt_watch *watch, engine_write *writes, error *err);
