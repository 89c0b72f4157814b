/* receipt_table.h: the receipts of the latest writes. */
#pragma once

#include "store/engine.h"
#include "store/sqlite/db/db.h"

/* Call this in the transaction that stores the rows of `writes`. It also deletes the receipts that have expired. */
bool receipt_table_add(db *d, const engine_write *writes, error *err);
bool receipt_table_load(db *d, receipt_set *set, error *err);
