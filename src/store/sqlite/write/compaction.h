/* compaction.h: merges small parts, and keeps track of seals.
 *
 * Small requests make small parts, which compress badly and are slow to read. So neighbours in a partition are
 * rewritten as one: in the ordinary course when there are enough for that to be cheap, and during a seal whenever they
 * fit. A seal is a round of maintenance that compacts all it can, gives back the free pages and empties the WAL. */
#pragma once

#include "store/sqlite/write/writer_internal.h"

/* Returns NULL if there is no memory. */
struct sqlite_compaction *sqlite_compaction_create(void);
void sqlite_compaction_destroy(struct sqlite_compaction *c); /* Accepts NULL. */

/* Call this for each part that is stored. Enough small ones make their partition due for compaction. */
void sqlite_compaction_note_part(sqlite_writer *w, const part *stored);
/* Whether some partition is due. */
bool sqlite_compaction_is_due(const sqlite_writer *w);
/* Does one merge in a partition that is due, or finds that it needs no more. A transaction must be open. */
bool sqlite_compaction_step(sqlite_writer *w, error *err);

/* ---- Seals ---- */

/* Call this after a commit of new rows. It counts them as unsealed, and schedules a seal unless one is scheduled. */
void sqlite_compaction_note_commit(sqlite_writer *w, uint64_t rows);
/* Call this when a checkpoint has left nothing in the WAL, so that no row is unsealed. */
void sqlite_compaction_note_empty_wal(sqlite_writer *w);
/* Returns how many rows are only in the WAL. */
uint64_t sqlite_compaction_unsealed_rows(const sqlite_writer *w);

/* Makes sure that a seal is running or will run. Call this after removing a part that has the unmasked messages of
 * exceptions, so that its bytes leave the files too. */
void sqlite_compaction_ensure_seal(sqlite_writer *w);
/* Returns the steady time at which the next seal is to start, or NEVER_NS. */
int64_t sqlite_compaction_next_seal_ns(const sqlite_writer *w);

/* Makes every partition due that has had a small part since the last seal. A seal may be running already. */
void sqlite_compaction_start_seal(sqlite_writer *w);
bool sqlite_compaction_is_sealing(const sqlite_writer *w);
/* Forgets those partitions. None may still be due. */
void sqlite_compaction_end_seal(sqlite_writer *w);
