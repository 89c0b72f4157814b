#include "base/mutex.h"

#include <errno.h>
#include <time.h>

#include "base/clock.h"

#define NO_THREAD ((pthread_t)0)

static void note_taken(mutex *m) { atomic_store_explicit(&m->holder, pthread_self(), memory_order_relaxed); }

static void note_given_up(mutex *m) {
    assert(mutex_is_held(m));
    atomic_store_explicit(&m->holder, NO_THREAD, memory_order_relaxed);
}

void mutex_init(mutex *m) {
    pthread_mutex_init(&m->native, NULL);
    atomic_init(&m->holder, NO_THREAD);
}

void mutex_destroy(mutex *m) {
    assert(atomic_load_explicit(&m->holder, memory_order_relaxed) == NO_THREAD);
    pthread_mutex_destroy(&m->native);
}

void mutex_lock(mutex *m) {
    assert(!mutex_is_held(m));
    pthread_mutex_lock(&m->native);
    note_taken(m);
}

bool mutex_try_lock(mutex *m) {
    if (pthread_mutex_trylock(&m->native) != 0) return false;
    note_taken(m);
    return true;
}

void mutex_unlock(mutex *m) {
    note_given_up(m);
    pthread_mutex_unlock(&m->native);
}

void mutex_wait(mutex *m, pthread_cond_t *condition) {
    note_given_up(m);
    pthread_cond_wait(condition, &m->native);
    note_taken(m);
}

bool mutex_wait_until(mutex *m, pthread_cond_t *condition, int64_t deadline_ns) {
    if (deadline_ns == NEVER_NS) {
        mutex_wait(m, condition);
        return true;
    }
    struct timespec until = {.tv_sec = deadline_ns / SECOND_NS, .tv_nsec = deadline_ns % SECOND_NS};
    note_given_up(m);
    int status = pthread_cond_clockwait(condition, &m->native, CLOCK_MONOTONIC, &until);
    note_taken(m);
    return status != ETIMEDOUT;
}
