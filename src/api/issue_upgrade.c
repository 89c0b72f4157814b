#include "api/issue_upgrade.h"

#include <pthread.h>

#include "api/issue_lineage.h"
#include "base/logger.h"
#include "base/mutex.h"

#define PATIENCE_NS (10 * SECOND_NS)

static struct {
    mutex lock;
    pthread_cond_t ended;
    pthread_t thread;
    bool has_thread, is_running;
    int64_t patience_end_ns; /* Requests wait for the upgrade until this time, by the steady clock. */
    cancel stopping;
    catalog *catalog;
    engine *engine;
    budget *memory;
    bool succeeded;
    error failure;
} upgrade = {.lock = MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER};

static void *regroup(void *unused) {
    (void)unused;
    error err = {0};
    bool ok = issue_lineage_establish(upgrade.catalog, upgrade.engine, &(account){.from = upgrade.memory},
                                      &upgrade.stopping, &err);
    if (clock_steady_ns() > upgrade.patience_end_ns) { /* Nobody waits for the outcome any more. */
        if (ok) {
            log_info("old issues are regrouped");
        } else if (err.kind != ERR_CANCELLED) {
            log_warn("cannot regroup old issues yet, and will try again: %s", err.message);
        }
    }
    mutex_lock(&upgrade.lock);
    upgrade.succeeded = ok;
    upgrade.failure = err;
    upgrade.is_running = false;
    pthread_cond_broadcast(&upgrade.ended);
    mutex_unlock(&upgrade.lock);
    return NULL;
}

/* Joins the thread of an upgrade that has ended, if there is one. */
static void join_thread(void) {
    assert(mutex_is_held(&upgrade.lock));
    assert(!upgrade.is_running);
    if (upgrade.has_thread) pthread_join(upgrade.thread, NULL);
    upgrade.has_thread = false;
}

static bool start_thread(catalog *c, engine *e, budget *memory, error *err) {
    join_thread();
    upgrade.catalog = c;
    upgrade.engine = e;
    upgrade.memory = memory;
    upgrade.stopping = (cancel){.deadline_ns = NEVER_NS};
    upgrade.patience_end_ns = clock_steady_ns() + PATIENCE_NS;
    int cause = pthread_create(&upgrade.thread, NULL, regroup, NULL);
    upgrade.has_thread = upgrade.is_running = cause == 0;
    if (cause != 0) return error_fail(err, ERR_BUSY, "cannot start a thread to regroup issues: %s", strerror(cause));
    return true;
}

bool issue_upgrade_begin(catalog *c, engine *e, budget *memory, error *err) {
    mutex_lock(&upgrade.lock);
    bool ok = true;
    if (!upgrade.is_running && issue_lineage_is_due(c)) ok = start_thread(c, e, memory, err);
    mutex_unlock(&upgrade.lock);
    return ok;
}

bool issue_upgrade_await(catalog *c, engine *e, budget *memory, error *err) {
    if (!issue_upgrade_begin(c, e, memory, err)) return false;
    mutex_lock(&upgrade.lock);
    while (upgrade.is_running && mutex_wait_until(&upgrade.lock, &upgrade.ended, upgrade.patience_end_ns)) continue;
    bool ok = !upgrade.is_running && (!upgrade.has_thread || upgrade.succeeded);
    if (upgrade.is_running) {
        error_set(err, ERR_BUSY, "old issues are being regrouped after an upgrade; try again in a few minutes");
    } else if (!ok) {
        *err = upgrade.failure;
    } else {
        join_thread();
    }
    mutex_unlock(&upgrade.lock);
    return ok;
}

bool issue_upgrade_is_running(void) {
    mutex_lock(&upgrade.lock);
    bool is_running = upgrade.is_running;
    mutex_unlock(&upgrade.lock);
    return is_running;
}

void issue_upgrade_stop(void) {
    mutex_lock(&upgrade.lock);
    cancel_request(&upgrade.stopping);
    while (upgrade.is_running) mutex_wait(&upgrade.lock, &upgrade.ended);
    join_thread();
    mutex_unlock(&upgrade.lock);
}
