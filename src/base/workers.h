/* workers.h: a fixed set of threads that run jobs in the order they were given. */
#pragma once

#include <sys/queue.h>

#include "base/error.h"

typedef struct workers workers;

/* A member of the caller's own struct. */
typedef struct job job;
struct job {
    void (*run)(job *self);
    STAILQ_ENTRY(job) link;
};

/* `name` is what top and debuggers show: at most 15 bytes. */
workers *workers_start(const char *name, size_t count, error *err);
/* While `when` is true, one of several threads takes no job. It is called under the pool's lock. */
void workers_spare_a_core(workers *w, bool (*when)(void *context), void *context);
void workers_submit(workers *w, job *j);
/* Runs what was submitted, and then ends the threads. Takes NULL. */
void workers_stop(workers *w);
