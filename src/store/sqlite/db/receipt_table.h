/* receipt_table.h: the table `receipts`, by which a request that is sent again is recognised after a restart. */
#pragma once

#include "store/engine.h"
#include "store/sqlite/db/db.h"

/* Stores the receipts of a list of writes, and deletes those that have expired. Call this in the transaction that
 * stores the rows of `writes`. */
bool receipt_table_add(db *d, const engine_write *writes, error *err);
/* Adds all the stored receipts to `set`, the oldest first. */
bool receipt_table_load(db *d, receipt_set *set, error *err);
