/* gaps.h: the table `gaps`, which records what has been removed or lost, so that an answer can say that it is partial.
 * The functions that change it need a write transaction. */
#pragma once

#include "store/scan.h"
#include "store/sqlite/part/parts.h"

/* These numbers are stored, in the column `cause`. */
typedef enum { GAP_ROWS_REMOVED = 0, GAP_SUMMARIES_REMOVED = 1, GAP_DAMAGE = 2 } gap_cause;
/* As a gap's project or signal, this stands for all of them. */
#define GAP_ANY (-1)

/* Records that a part is gone. A gap for damage covers the part's own times. The others cover all time up to its end,
 * since the oldest data is removed first. */
bool gaps_add(db *d, const part *gone, gap_cause cause, error *err);
/* Records that rows of any project and signal from before `until_ns` have been lost from the WAL. */
bool gaps_add_lost_wal(db *d, int64_t until_ns, error *err);

/* Adds to a scan's caveats the gaps that concern it: those for damage, and those whose cause is `removal`. */
bool gaps_add_to_caveats(db *d, const scan *s, gap_cause removal, error *err);

/* A loss is a gap for damage. */
bool gaps_count_losses(db *d, size_t *count, error *err);
bool gaps_remove_losses(db *d, error *err);
