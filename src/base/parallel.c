#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#define HELPER_NICENESS 10

typedef struct {
    parallel *team;
    unsigned number;
    pthread_t thread;
} helper;

struct parallel {
    parallel_work *work;
    void *context;
    size_t cores;        /* It is 0 until the first recruiting. */
    atomic_uint workers; /* Only worker 0 changes it, and counts a helper before it starts that. */
    atomic_bool failed;  /* Whoever sets this fills in `failure`. */
    error *failure;
    helper helpers[PARALLEL_WORKERS_MAX]; /* By the worker's number, so the first is not used. */
};

/* How many workers all the runs of this process have at present. */
static atomic_size_t busy_cores;

size_t parallel_core_count(void) {
    cpu_set_t allowed;
    long count =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    return (size_t)MAX(count, 1);
}

/* The worker has been counted in busy_cores. */
static void run_worker(parallel *team, unsigned number) {
    error err;
    bool ok = team->work(team->context, team, number, &err);
    if (!ok && !atomic_exchange(&team->failed, true)) *team->failure = err;
    atomic_fetch_sub(&busy_cores, 1);
}

static void *run_helper(void *context) {
    const helper *self = context;
    pthread_setname_np(pthread_self(), "query-helper");
    setpriority(PRIO_PROCESS, (id_t)gettid(), HELPER_NICENESS); /* On Linux this is the thread's alone. */
    run_worker(self->team, self->number);
    return NULL;
}

bool parallel_run(parallel_work *work, void *context, error *err) {
    parallel team = {.work = work, .context = context, .workers = 1, .failure = err};
    atomic_fetch_add(&busy_cores, 1);
    run_worker(&team, 0);
    for (unsigned i = 1; i < team.workers; i++) pthread_join(team.helpers[i].thread, NULL);
    return !team.failed;
}

static bool take_idle_core(size_t cores) {
    size_t busy = atomic_load(&busy_cores);
    while (busy < cores) {
        if (atomic_compare_exchange_weak(&busy_cores, &busy, busy + 1)) return true;
    }
    return false;
}

void parallel_recruit(parallel *team, unsigned most) {
    if (!team->cores) team->cores = parallel_core_count();
    while (team->workers < MIN(most, PARALLEL_WORKERS_MAX) && take_idle_core(team->cores)) {
        unsigned number = team->workers++;
        helper *next = &team->helpers[number];
        *next = (helper){.team = team, .number = number};
        if (pthread_create(&next->thread, NULL, run_helper, next) != 0) { /* The others do its share. */
            team->workers--;
            atomic_fetch_sub(&busy_cores, 1);
            return;
        }
    }
}

bool parallel_is_alone(const parallel *team) { return atomic_load_explicit(&team->workers, memory_order_relaxed) == 1; }

bool parallel_check(const parallel *team, error *err) {
    if (atomic_load_explicit(&team->failed, memory_order_relaxed))
        return error_fail(err, ERR_CANCELLED, "another worker has failed");
    return true;
}
