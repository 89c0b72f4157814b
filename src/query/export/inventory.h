/* inventory.h: which rows a store has, for moving them between servers. A query that is passed here must have no
 * filter. */
#pragma once

#include "model/batch.h"
#include "query/query.h"

/* Finds the time from which on no row has been removed, or 0 if none has. */
bool query_whole_from(query *q, signal_kind signal, int64_t *from_ns, error *err);

/* Counts the rows in the query's range. Before the time that query_whole_from gives, it may also count rows of which
 * only a summary is left. */
bool query_row_count(query *q, signal_kind signal, uint64_t *count, error *err);

/* Sets `missing[i]` for each row of the batch that the store lacks, and clears the others. Rows are compared by their
 * identity (model/row_identity.h). A row from before the query's start is not looked for, and is not missing.
 *
 * Of several rows with one identity, as many are missing as the store has too few. Some of the store's may have come
 * with earlier batches, so `earlier` has a varint for each of the batch's first rows, in their order: how many with its
 * identity the store should have besides those of the batch. It is ERR_INVALID if those do not fit the rows. */
bool query_missing(query *q, const batch *rows, slice earlier, bool *missing, error *err);
