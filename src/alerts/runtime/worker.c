#include "alerts/runtime/worker.h"

#include <string.h>

#include "base/clock.h"

void alerts_worker_init(alerts_worker *w, mutex *lock) {
    *w = (alerts_worker){.lock = lock};
    pthread_cond_init(&w->wake, NULL);
}

void alerts_worker_destroy(alerts_worker *w) {
    assert(!w->runs);
    pthread_cond_destroy(&w->wake);
}

bool alerts_worker_start(alerts_worker *w, void *(*body)(void *), void *context, const char *name, error *err) {
    mutex_lock(w->lock);
    int cause = pthread_create(&w->thread, NULL, body, context);
    w->runs = cause == 0;
    mutex_unlock(w->lock);
    if (cause) return error_fail(err, ERR_IO, "cannot start the thread for alerts: %s", strerror(cause));
    pthread_setname_np(w->thread, name);
    return true;
}

void alerts_worker_stop(alerts_worker *w) {
    mutex_lock(w->lock);
    bool ran = w->runs;
    w->runs = false;
    alerts_worker_wake(w);
    mutex_unlock(w->lock);
    cancel_request(&w->cancel);
    if (ran) pthread_join(w->thread, NULL);
}

void alerts_worker_wake(alerts_worker *w) {
    assert(mutex_is_held(w->lock));
    w->has_work = true;
    pthread_cond_signal(&w->wake);
}

bool alerts_worker_await(alerts_worker *w, int64_t due_ns) {
    assert(mutex_is_held(w->lock));
    int64_t deadline_ns = NEVER_NS;
    if (due_ns != NEVER_NS) deadline_ns = clock_steady_ns() + MAX(due_ns - clock_wall_ns(), 0);
    while (w->runs && !w->has_work) {
        if (!mutex_wait_until(w->lock, &w->wake, deadline_ns)) break;
    }
    w->has_work = false;
    return w->runs;
}
