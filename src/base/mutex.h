/* mutex.h: a mutex that knows which thread holds it, so that a function can assert the lock that it relies on.
 *
 * It is not recursive. Locking it twice, or unlocking it from another thread, fails an assertion. */
#pragma once

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    pthread_mutex_t native;
    /* Only the holder writes this. Another thread may read a stale value, but never its own id, so no order is needed.
     */
    _Atomic(pthread_t) holder;
} mutex;

#define MUTEX_INITIALIZER                                                                                              \
    { .native = PTHREAD_MUTEX_INITIALIZER }

void mutex_init(mutex *m);
void mutex_destroy(mutex *m);

/* Whether the calling thread holds the mutex. Assertions use this, and so do locks that nest, so it must be right in
 * every build. */
static inline bool mutex_is_held(const mutex *m) {
    return pthread_equal(atomic_load_explicit(&m->holder, memory_order_relaxed), pthread_self());
}

void mutex_lock(mutex *m);
/* Takes the mutex and returns true, unless another thread holds it. */
bool mutex_try_lock(mutex *m);
void mutex_unlock(mutex *m);

/* Gives up the mutex until `condition` is signalled, and takes it again. The wait may end early, so call it in a loop.
 */
void mutex_wait(mutex *m, pthread_cond_t *condition);
/* Like mutex_wait, but returns false once the steady clock has reached `deadline_ns`, which may be NEVER_NS. */
bool mutex_wait_until(mutex *m, pthread_cond_t *condition, int64_t deadline_ns);
