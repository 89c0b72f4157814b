/* arrivals.h: sequence numbers for servers that do not know of each other.
 *
 * ClickHouse numbers the rows of an insert from its own clock, in nanoseconds, CH_SLOTS apart. The low bits are the
 * insert's *slot*, which is part of its query id, and ClickHouse runs only one query with an id at a time. So no two
 * rows get one number, and a row that is sent after another was acknowledged gets a higher one. The running inserts can
 * be listed, with their ages, and that tells below which number no row can appear any more. */
#pragma once

#include "store/clickhouse/db/link.h"

/* Storing a row takes longer than this many nanoseconds, so the numbers do not run ahead of the clock. */
#define CH_SLOTS 64

/* Appends an expression for the `seq` of a row, from its column `ordinal`, and gives the insert the slot's query id. If
 * another insert has the slot, running this one fails with CH_QUERY_ID_IN_USE. */
void ch_arrivals_number(const ch_link *link, ch_statement *insert, unsigned slot);

/* Finds a number below which all is settled: every row that will ever have a lower one is stored. */
bool ch_arrivals_settled(ch_link *link, ch_call base, uint64_t *seq, error *err);

/* Waits for the inserts that are running, and then finds a settled number. So every row that was acknowledged before
 * the call is below `*seq`. */
bool ch_arrivals_await(ch_link *link, ch_call base, uint64_t *seq, error *err);
