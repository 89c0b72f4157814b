/* transaction.h: the writer's transactions, which stay within the disk limit, and the writing of parts in them.
 *
 *     bool ok = sqlite_transaction_begin(w, err) && change_something(w, err);
 *     return sqlite_transaction_end(w, ok, err); */
#pragma once

#include "store/sqlite/write/writer_internal.h"

/* Begins a transaction, in which `w->part_writer` may be used. Call sqlite_transaction_end even if this fails. */
bool sqlite_transaction_begin(sqlite_writer *w, error *err);
/* Commits if `ok` is true, and returns whether that succeeded. Otherwise it rolls back, and `err` says why. Either way
 * it brings the inventory up to date. */
bool sqlite_transaction_end(sqlite_writer *w, bool ok, error *err);

/* Does what part_writer_copy does, and also has `from` repaired next if it turns out to be damaged. */
bool sqlite_transaction_copy_rows(sqlite_writer *w, const part *from, record_predicate *wants, void *context,
                                  error *err);
/* Stores the part that is being written, and tells compaction and retention about it. */
bool sqlite_transaction_end_part(sqlite_writer *w, error *err);
