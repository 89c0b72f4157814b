/* worker.h: a thread that sleeps until it is woken or a time has come. The evaluator and the dispatcher each embed one.
 */
#pragma once

#include "base/cancel.h"
#include "base/mutex.h"

typedef struct {
    mutex *lock; /* It is the store's, and guards `runs` and `has_work`. */
    pthread_t thread;
    bool runs;
    bool has_work; /* It was woken, and so must not wait for its time. */
    pthread_cond_t wake;
    cancel cancel; /* alerts_worker_stop requests it, which ends a query that the thread has given it to. */
} alerts_worker;

void alerts_worker_init(alerts_worker *w, mutex *lock);
void alerts_worker_destroy(alerts_worker *w);

/* These two functions take the lock by themselves. Stopping waits for the thread, if one was started. */
bool alerts_worker_start(alerts_worker *w, void *(*body)(void *), void *context, const char *name, error *err);
void alerts_worker_stop(alerts_worker *w);

/* These two functions need the lock. */
void alerts_worker_wake(alerts_worker *w);
/* Sleeps until the worker is woken or the wall clock reaches `due_ns`, which may be NEVER_NS. Returns false if the
 * thread must end. */
bool alerts_worker_await(alerts_worker *w, int64_t due_ns);
