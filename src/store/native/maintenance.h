/* maintenance.h: all that the sealer does to segments once they are sealed. docs/storage.md
 *
 * Maintenance is a list of steps, the most urgent first. A step is called with the store's change open, and without the
 * store's lock. It either fills the change and describes it (change_describe), or leaves it undescribed because it has
 * nothing to do. It neither commits nor abandons it. */
#pragma once

#include "store/native/change.h"

/* Commits the change of the first step that has one to make, or only the change that is unsaved. A step that fails does
 * not hold up those after it. */
bool maintenance_run(native_store *s, error *err);

/* For the steps: writes one segment with all that the inputs hold, and has the open change replace them with it. They
 * are of one signal, project and kind, and in order of arrival. */
bool maintenance_rewrite(native_store *s, segment *const *inputs, size_t count, error *err);

/* Returns the most memory that a summary or a rollup which is made from others may need in order to be merged or read.
 * Any thread may call this. */
size_t maintenance_summary_memory_max(const native_store *s);
/* Returns the same for the rows of a compaction. */
size_t maintenance_rows_memory_max(const native_store *s);

/* repair.c: verifies the segments in which a reader has met damage, and repairs one that is damaged. */
bool repair_step(native_store *s, error *err);
/* purge.c: clears the WAL, and the files that were set aside as damaged, of deleted projects. */
bool purge_step(native_store *s, error *err);
/* retention.c: removes the segments that have expired. */
bool expiry_step(native_store *s, error *err);
/* retention.c: returns when that step will next have work, by retention_now_ns, or NEVER_NS. No change need be open. */
int64_t expiry_next_ns(const native_store *s);
/* retention.c: removes one segment, if they take more than their allowance. */
bool eviction_step(native_store *s, error *err);
/* compaction.c: merges some small segments into one. */
bool compaction_step(native_store *s, error *err);
/* rollups.c: adds up the aggregates of one busy day. */
bool rollup_step(native_store *s, error *err);
/* upgrade.c: writes one segment of an earlier release anew. */
bool upgrade_step(native_store *s, error *err);
