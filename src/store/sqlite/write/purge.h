/* purge.h: erases the last bytes of deleted projects from the database's files.
 *
 * Expiry removes a deleted project's parts, but their bytes are still in free pages, in the WAL, and in the spare bytes
 * of other pages. So the file is shrunk, the WAL emptied and every page scrubbed, some thousands at a time. The
 * project's gaps are removed last, and until then they tell the next start that this is still to do. */
#pragma once

#include "store/sqlite/write/writer_internal.h"

/* Returns NULL if there is no memory. */
struct sqlite_purge *sqlite_purge_create(void);
void sqlite_purge_destroy(struct sqlite_purge *purge); /* Accepts NULL. */

/* Call this when no deleted project has parts any more. It starts a purge if one of them may have left bytes behind. */
bool sqlite_purge_plan(sqlite_writer *w, error *err);
bool sqlite_purge_is_pending(const sqlite_writer *w);
/* Abandons the purge, if there is one. The next that is planned starts from the beginning. */
void sqlite_purge_cancel(sqlite_writer *w);

/* Scrubs the next pages of a pending purge. No transaction may be open, and the file may have no free pages. If a
 * reader or a snapshot is in the way, it only sets `*is_blocked`. */
bool sqlite_purge_turn(sqlite_writer *w, bool *is_blocked, error *err);
