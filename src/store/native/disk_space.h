/* disk_space.h: keeps the native store's folder within the disk limit. store/disk_limit.h says how that is divided.
 *
 * Two things write, and each claims its bytes before it does:
 *
 * - The committer claims the bytes of an append to the WAL. It must leave the sealer enough to seal all of the WAL, or
 *   nothing could ever shrink it. If it cannot, it waits, and the allowance is lowered so that eviction frees more.
 * - The sealer's segments claim each piece as it is written, through a disk that counts. A seal must leave eviction
 *   enough to write a summary and kept rows. If a claim is refused, the change is abandoned. A seal is then tried again
 *   with fewer batches, and a single batch after eviction has freed more.
 *
 * The state is guarded by the store's lock. Each group of functions below says who holds that. */
#pragma once

#include "store/native/segment_set.h"
#include "store/native/wal/wal.h"

typedef struct disk_space disk_space;

/* Borrows its arguments. Returns NULL if there is no memory. */
disk_space *disk_space_create(const engine_config *config, store_lock *lock, const wal *w, const segment_set *segments);
/* `space` may be NULL. All segments have been released, since they are removed through its disk. */
void disk_space_destroy(disk_space *space);

/* Returns the disk that counts, through which all segments must be written and removed. */
fs *disk_space_segment_disk(disk_space *space);
/* Returns the size of the working space, which never changes. */
size_t disk_space_working_bytes(const disk_space *space);

/* ---- Eviction. The caller is the sealer, or holds the lock. ---- */

/* Returns what the segments may take before some are evicted. */
size_t disk_space_allowance(const disk_space *space);
bool disk_space_needs_eviction(const disk_space *space);

/* ---- Appends to the WAL. The caller holds the lock. ---- */

/* Claims the bytes if they fit now. */
bool disk_space_claim_wal(disk_space *space, size_t bytes);
/* Gives up the lock until the bytes fit, and claims them, or fails after DISK_LIMIT_WAIT_NS. Wake the sealer first. */
bool disk_space_await_wal(disk_space *space, size_t bytes, error *err);
/* Whether an append is waiting in that way. */
bool disk_space_wal_is_waiting(const disk_space *space);
/* Ends any claim, once the append has been made or has failed. */
void disk_space_end_wal_claim(disk_space *space);

/* ---- Changes. The caller is the sealer, and does not hold the lock. ---- */

/* Measures the folder again, and decides whether the limit is waived. Call it whenever files have come or gone, or the
 * limit may have come into force. */
void disk_space_measure(disk_space *space, const segment_dir *dir);
/* Lifts the limit for good, for `pintail check`. */
void disk_space_begin_check(disk_space *space);

/* Whether enough is free for maintenance that could also wait, such as compaction. */
bool disk_space_is_ample(disk_space *space);

/* These two enclose each change, whether it is committed or abandoned. */
void disk_space_begin_change(disk_space *space);
void disk_space_end_change(disk_space *space);
/* Whether a write of the latest change was refused. */
bool disk_space_was_refused(const disk_space *space);
/* Whether it was refused while scans or snapshots still kept removed segments on the disk, so that it may fit later. */
bool disk_space_was_refused_for_readers(const disk_space *space);

/* ---- The size of seals. The caller is the sealer, and holds the lock. ---- */

/* What a seal takes from the head. */
typedef struct {
    size_t batches;
    size_t bytes; /* The memory of those batches. Their size on the disk shows only once they are written. */
} seal_size;

/* Returns the memory of the batches at which a seal should stop. */
size_t disk_space_seal_max_bytes(const disk_space *space);
/* Says that the current change is a seal, before it writes anything. */
void disk_space_begin_seal(disk_space *space, seal_size size);

typedef enum {
    SEAL_NOT_REFUSED,    /* It succeeded, or failed for another reason than the limit. */
    SEAL_TOO_MANY,       /* The next one will take fewer batches. */
    SEAL_BATCH_TOO_LARGE /* It took a single batch, for which the allowance has now been lowered. */
} seal_outcome;

/* Sizes the next seal by how the latest went. `written_bytes` is the size of the segments that it committed, or 0. */
seal_outcome disk_space_check_seal(disk_space *space, size_t written_bytes);
