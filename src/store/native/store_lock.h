/* store_lock.h: the one lock over the native store's state in memory.
 *
 * A row is in exactly one of two places, the head or a segment, and it moves while the lock is held. So a scan that
 * takes its references under the lock sees each row once. The lock also guards the commit queue, the schedule and the
 * accounts of disk space, so that a decision can rest on all of them at one moment.
 *
 * Nothing slow happens under it: no disk I/O, and no use of a memory budget, whose waiters call into the store. The WAL
 * has a lock of its own, which is never taken under this one.
 *
 * Some state is changed only by the *sealer*, which may therefore read it without the lock. That is the sealer thread
 * while it runs, and before and after that the thread that opens, checks or closes the store. */
#pragma once

#include "base/mutex.h"

typedef struct {
    mutex mutex;
    _Atomic(pthread_t) sealer;
} store_lock;

static inline void store_lock_acquire(store_lock *lock) { mutex_lock(&lock->mutex); }
static inline void store_lock_release(store_lock *lock) { mutex_unlock(&lock->mutex); }

/* Makes the calling thread the sealer. The thread that was must have finished with that work. */
static inline void store_lock_become_sealer(store_lock *lock) { atomic_store(&lock->sealer, pthread_self()); }

/* The rest is for assertions about the calling thread. */

static inline bool store_lock_is_held(const store_lock *lock) { return mutex_is_held(&lock->mutex); }

static inline bool store_lock_is_sealer(const store_lock *lock) {
    return pthread_equal(atomic_load(&lock->sealer), pthread_self());
}

/* Whether it may read the state that only the sealer changes. */
static inline bool store_lock_may_read(const store_lock *lock) {
    return store_lock_is_held(lock) || store_lock_is_sealer(lock);
}

/* Whether it may change that state. */
static inline bool store_lock_may_change(const store_lock *lock) {
    return store_lock_is_held(lock) && store_lock_is_sealer(lock);
}
