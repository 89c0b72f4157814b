#include "base/workers.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/mutex.h"

struct workers {
    mutex lock;
    pthread_cond_t changed;
    STAILQ_HEAD(, job) queue;
    bool stopping;
    size_t count, running;
    bool (*must_spare)(void *context);
    void *context;
    pthread_t threads[];
};

/* The pool that this thread belongs to, if any. */
static _Thread_local const workers *own_pool;

/* Whether the last idle thread must stay idle to spare a core. Nothing has to wake it when that changes: the others
 * drain the queue, and each new job wakes it to ask again. */
static bool must_rest(const workers *w) {
    assert(mutex_is_held(&w->lock));
    return w->running && w->running + 1 == w->count && w->must_spare && w->must_spare(w->context);
}

/* Waits for a job, and returns NULL once there will be no more. `has_run` says that this thread has just ended one. */
static job *next_job(workers *w, bool has_run) {
    mutex_lock(&w->lock);
    if (has_run) w->running--;
    while ((STAILQ_EMPTY(&w->queue) || must_rest(w)) && !w->stopping) mutex_wait(&w->lock, &w->changed);
    job *j = STAILQ_FIRST(&w->queue);
    if (j) {
        STAILQ_REMOVE_HEAD(&w->queue, link);
        w->running++;
    }
    mutex_unlock(&w->lock);
    return j;
}

static void *work(void *w) {
    own_pool = w;
    for (job *j = next_job(w, false); j; j = next_job(w, true)) j->run(j);
    return NULL;
}

workers *workers_start(const char *name, size_t count, error *err) {
    workers *w = calloc(1, sizeof *w + count * sizeof *w->threads);
    if (!w) {
        error_set(err, ERR_BUSY, "out of memory");
        return NULL;
    }
    mutex_init(&w->lock);
    pthread_cond_init(&w->changed, NULL);
    STAILQ_INIT(&w->queue);
    for (; w->count < count; w->count++) {
        errno = pthread_create(&w->threads[w->count], NULL, work, w);
        if (errno) {
            error_set_errno(err, "cannot start a %s thread", name);
            workers_stop(w);
            return NULL;
        }
        pthread_setname_np(w->threads[w->count], name);
    }
    return w;
}

void workers_spare_a_core(workers *w, bool (*when)(void *context), void *context) {
    mutex_lock(&w->lock);
    w->must_spare = when;
    w->context = context;
    mutex_unlock(&w->lock);
}

void workers_submit(workers *w, job *j) {
    mutex_lock(&w->lock);
    STAILQ_INSERT_TAIL(&w->queue, j, link);
    mutex_unlock(&w->lock);
    pthread_cond_signal(&w->changed);
}

bool workers_include_caller(const workers *w) { return own_pool == w; }

void workers_stop(workers *w) {
    if (!w) return;
    assert(!workers_include_caller(w));
    mutex_lock(&w->lock);
    w->stopping = true;
    pthread_cond_broadcast(&w->changed);
    mutex_unlock(&w->lock);
    for (size_t i = 0; i < w->count; i++) pthread_join(w->threads[i], NULL);
    pthread_cond_destroy(&w->changed);
    mutex_destroy(&w->lock);
    free(w);
}
