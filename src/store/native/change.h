/* change.h: one atomic change to the set of segments, such as a seal, a compaction or an eviction.
 *
 * A change starts as a copy of the manifest. Its maker writes new segments and removes old ones from the copy, and the
 * change commits when the copy replaces the manifest on the disk. Until then its new files are garbage, and afterwards
 * the old ones are, so a crash at any point leaves one manifest or the other with all of its files.
 *
 *     idle --begin--> open --commit--> idle
 *                     |  `--commit, but the manifest cannot be saved--> unsaved --commit--> idle
 *                     `--abandon--> idle
 *
 * A save that fails may still have reached the disk, so an *unsaved* change cannot be abandoned. It holds up all others
 * until it is committed.
 *
 * The store has one change, which is used again and again. Only the sealer may use it, without the store's lock. */
#pragma once

#include "base/logger.h"
#include "store/native/native_store.h"

typedef struct change change;

/* Returns NULL if there is no memory. */
change *change_create(native_store *s);
/* The change may be NULL. If it is unsaved, its files stay, and the next start finds out whether they are live. */
void change_destroy(change *c);

/* Opens the change, which is idle. It stays idle if this fails. */
bool change_begin(change *c, error *err);

/* ---- Filling the open change ---- */

/* Returns the manifest that the change will commit, for its counters and gaps. Its segments change only as below. */
manifest *change_manifest(change *c);
/* Returns the list to which a segment_writer is to append the change's new segments. */
buffer *change_new_segments(change *c);
/* Removes a live segment. Any rollup that covers it goes too. */
bool change_remove(change *c, segment *listed, error *err);
/* Has the files of the removed segments kept in the folder for damaged ones, instead of deleted. */
void change_set_aside(change *c);
/* Says that the new segments have the rows of the signal's oldest batches, which leave the head at the commit. */
void change_seal_batches(change *c, signal_kind signal, size_t count);
/* Sets the line that is logged at the commit. Every change has one. */
void change_describe(change *c, logger_level level, const char *format, ...) PRINTF_LIKE(3);
bool change_is_described(const change *c);

/* ---- Ending it ---- */

/* Commits the open or unsaved change. After a failure it is either abandoned or unsaved. */
bool change_commit(change *c, error *err);
/* Removes the open change's new files, and leaves everything else as it was. */
void change_abandon(change *c);

bool change_is_unsaved(const change *c);
/* Whether the open or unsaved change is a seal. */
bool change_is_seal(const change *c);

/* Drops the files of the WAL whose rows are all sealed, and measures the disk space again. Every commit ends with this.
 */
void change_reclaim_wal(native_store *s);
