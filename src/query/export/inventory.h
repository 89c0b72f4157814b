/* inventory.h: which rows a store has, for moving them between servers. The query has no filter. */
#pragma once

#include "model/batch.h"
#include "query/query.h"

/* The time from which on no row has been removed, or 0. */
bool query_whole_from(query *q, signal_kind signal, int64_t *from_ns, error *err);
/* In the query's range. Before that time, it may count rows of which only a summary is left. */
bool query_row_count(query *q, signal_kind signal, uint64_t *count, error *err);

/* Sets `missing[i]` for each row of the batch that the store lacks (model/row_identity.h), and clears the others. A row
 * from before the query's start is not looked for, and not missing.
 *
 * Of several rows that are alike, as many are missing as the store has too few. `earlier` has a varint for each of the
 * first rows, in their order: how many that are like it the store should have besides those of the batch. */
bool query_missing(query *q, const batch *rows, slice earlier, bool *missing, error *err);
