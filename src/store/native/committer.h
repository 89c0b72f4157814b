/* committer.h: the queue of writes, and the thread that makes them durable.
 *
 * This is group commit: whatever arrives during one sync of the write-ahead log shares the next. The store's lock
 * guards the committer's state. */
#pragma once

#include "store/native/native_store.h"

typedef struct committer committer;

/* Returns NULL if there is no memory. */
committer *committer_create(native_store *s);
/* The committer may be NULL. Its thread does not run. */
void committer_destroy(committer *c);

bool committer_start(committer *c, error *err);
/* Answers all queued writes, and ends the thread if it runs. */
void committer_stop(committer *c);

/* Queues a write and returns at once. Any thread may call this, without the lock. */
void committer_submit(committer *c, engine_write *write);

/* These two need the lock. */

/* Returns how many writes have ever failed. */
uint64_t committer_failed_writes(const committer *c);
/* Returns why the latest append failed, if it did and that was recently, or else NULL. The error lasts until the lock
 * is released. */
const error *committer_recent_failure(const committer *c);
