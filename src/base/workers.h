/* workers.h: a fixed pool of threads that start jobs in the order in which they were submitted. */
#pragma once

#include <sys/queue.h>

#include "base/error.h"

typedef struct workers workers;

/* The caller embeds this in a struct of its own, and sets `run`. The pool does not touch a job once it has started. */
typedef struct job job;
struct job {
    void (*run)(job *self);
    STAILQ_ENTRY(job) link;
};

/* Starts `count` threads, or returns NULL. `name` is what top and debuggers show, and has at most 15 bytes. */
workers *workers_start(const char *name, size_t count, error *err);
/* Keeps one thread idle while `when` returns true, unless it is the only one. `when` runs under the pool's lock. */
void workers_spare_a_core(workers *w, bool (*when)(void *context), void *context);
/* Queues a job. Any thread may call this. */
void workers_submit(workers *w, job *j);
/* Returns whether the calling thread is one of the pool's. This is for assertions. */
bool workers_include_caller(const workers *w);
/* Runs the jobs that are queued, ends the threads and frees the pool. Accepts NULL. */
void workers_stop(workers *w);
