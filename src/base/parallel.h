/* parallel.h: shares one long computation among the cores that are idle.
 *
 * The calling thread is worker 0, and starts alone, so work that turns out to be short never pays for a thread. Once it
 * recruits helpers, each of them runs the same function. That function must therefore take its pieces of work from a
 * source that all share, until none are left, and must not count on any helper coming. Helpers run at a low priority,
 * so that they take only what requests leave. */
#pragma once

#include "base/error.h"

#define PARALLEL_WORKERS_MAX 32

typedef struct parallel parallel;

/* `worker` is below PARALLEL_WORKERS_MAX, and no two calls of one run have the same. */
typedef bool parallel_work(void *context, parallel *team, unsigned worker, error *err);

/* Runs `work`, and returns when all of its workers have. It fails with the error of the first that failed. */
bool parallel_run(parallel_work *work, void *context, error *err);

/* Starts helpers for the cores that no run is using, until the team has `most` workers. Only worker 0 may call it. It
 * is cheap enough to call after each piece of work, and so to take a core that has come free. */
void parallel_recruit(parallel *team, unsigned most);

/* Whether no helper has been started, in which case worker 0 needs no locks. Any worker may ask. */
bool parallel_is_alone(const parallel *team);

/* Fails with ERR_CANCELLED if another worker has failed. Call it between pieces of work. */
bool parallel_check(const parallel *team, error *err);

/* Returns how many cores the process may run on, which is at least 1. */
size_t parallel_core_count(void);
