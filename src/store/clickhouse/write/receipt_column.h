/* receipt_column.h: keeps each request's receipt on one of its rows, and finds the writes that are stored already.
 *
 * ClickHouse has no transactions, so a receipt in a table of its own could be there without its rows, or the other way
 * round. And other servers write too, so the receipts in this one's memory need not be all.
 *
 * A search for receipts reads a granule of every recent part, whereas a table's count of rows is at hand. While that
 * grows by just what this server has acknowledged, nobody else has stored anything, and no search is needed. */
#pragma once

#include "store/clickhouse/write/repair.h"

/* What the column `receipt` holds, where it is not empty. It says enough of the insert to tell whether that is whole.
 */
typedef struct {
    hash128 request;
    ch_insert_extent insert;
} ch_receipt;

_Static_assert(sizeof(ch_receipt) == 40, "it is stored as it is");

/* Tells whether another server has stored rows of one signal lately. A struct of zeros is ready for use. */
typedef struct {
    uint64_t expected_rows;  /* The table's last count, to which the writer adds the rows that it acknowledges. */
    int64_t search_until_ns; /* Until this steady time, a receipt may be alive that this server has not seen. */
} ch_receipt_watch;

/* Returns the extent of the insert that would store a list of writes. */
ch_insert_extent ch_insert_extent_of(const engine_write *writes);

/* Returns which row of a write carries its receipt: the first with a time of its own, by which the row can be found
 * again. It is SIZE_MAX if there is no such row, or no receipt. */
size_t ch_receipt_row(const engine_write *write);

/* Sets `stored_before` in each write that is stored already. The list is not empty, and is of one signal. */
bool ch_find_stored(ch_link *link, ch_call base, ch_receipt_watch *watch, engine_write *writes, error *err);
