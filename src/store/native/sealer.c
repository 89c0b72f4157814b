#include "store/native/sealer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/heap.h"
#include "store/native/change.h"
#include "store/native/history.h"
#include "store/native/maintenance.h"
#include "store/native/seal.h"
#include "store/summary/history_handoff.h"

/* Requests and queries come first. If sealing falls behind, the head fills and slows ingest until it catches up. */
#define NICENESS 10
/* After a change, freed memory is kept this long for the next rows before it goes back to the system. */
#define TRIM_AFTER_NS (5 * SECOND_NS)

/* Every static function here that takes a sealer is called, and returns, with the store's lock held. */
struct sealer {
    native_store *store;
    pthread_t thread;

    /* The store's lock guards these. */
    bool is_running;
    bool is_working;
    bool has_unsaved_change; /* This copy is for other threads, which may not look at the change. */
    history_handoff import;

    /* These are the thread's own. */
    schedule_job last_job;
    size_t seal_again_bytes; /* While eviction is needed, the next seal waits until segments take no more than this. */
    bool import_is_in_doubt; /* The last import failed, but its change may have been committed since. */
};

sealer *sealer_create(native_store *s) {
    sealer *t = malloc(sizeof *t);
    if (!t) return NULL;
    *t = (sealer){.store = s, .last_job = JOB_MAINTENANCE, .seal_again_bytes = SIZE_MAX};
    history_handoff_init(&t->import, &s->lock.mutex);
    return t;
}

void sealer_destroy(sealer *t) {
    if (!t) return;
    assert(!t->is_running);
    history_handoff_destroy(&t->import);
    free(t);
}

static size_t segment_bytes(const native_store *s) { return segment_set_totals(s->segments)->bytes; }

/* ---- The jobs ---- */

/* Whether the disk limit refused the latest seal, but the next will be smaller or will find more space. */
static bool next_seal_may_fit(const native_store *s, seal_outcome outcome) {
    switch (outcome) {
    case SEAL_NOT_REFUSED: return false;
    case SEAL_TOO_MANY: return true;
    case SEAL_BATCH_TOO_LARGE: return project_list_is_known(s->projects) && disk_space_needs_eviction(s->space);
    }
    UNREACHABLE();
}

static void attempt_seal(sealer *t, signal_kind signal) {
    native_store *s = t->store;
    size_t bytes_before = segment_bytes(s);
    store_lock_release(&s->lock);
    error err;
    bool ok = seal_oldest(s, signal, &err);
    store_lock_acquire(&s->lock);

    assert(segment_bytes(s) >= bytes_before); /* A seal removes no segment. */
    size_t written_bytes = segment_bytes(s) - bytes_before;
    /* Far over the limit, as when it has just been lowered, rows may still come in half as fast as others leave. */
    t->seal_again_bytes = bytes_before - MIN(bytes_before, written_bytes);
    schedule_allow_upgrades(s->schedule);
    if (ok) schedule_note_success(s->schedule, JOB_SEAL);

    if (next_seal_may_fit(s, disk_space_check_seal(s->space, written_bytes))) {
        /* Any eviction comes next, and then the seal again. That is no failure, as long as eviction works. */
        t->seal_again_bytes = 0;
        schedule_request_maintenance(s->schedule);
        if (!schedule_failure(s->schedule, JOB_MAINTENANCE)) return;
    }
    if (!ok) schedule_note_failure(s->schedule, JOB_SEAL, &err);
}

static void attempt_maintenance(sealer *t) {
    native_store *s = t->store;
    bool has_new_projects = project_list_adopt(s->projects);
    schedule_begin_maintenance(s->schedule);
    store_lock_release(&s->lock);

    if (has_new_projects) disk_space_measure(s->space, &s->segment_dir); /* The limit may have come into force too. */
    error err;
    bool ok = maintenance_run(s, &err);
    int64_t next_expiry_ns = expiry_next_ns(s);

    store_lock_acquire(&s->lock);
    schedule_end_maintenance(s->schedule, next_expiry_ns);
    if (ok) {
        schedule_note_success(s->schedule, JOB_MAINTENANCE);
    } else {
        schedule_request_maintenance(s->schedule);
        schedule_note_failure(s->schedule, JOB_MAINTENANCE, &err);
    }
}

/* A page whose manifest could not be saved is committed later. Its sender may have looked at the store before that, and
 * so may now offer the same contents again. The first import after such a commit is therefore refused too, which makes
 * the sender look once more. */
static bool attempt_import(sealer *t, history_import *asked) {
    native_store *s = t->store;
    if (change_is_unsaved(s->change) || t->import_is_in_doubt) {
        if (!change_is_unsaved(s->change)) t->import_is_in_doubt = false;
        return error_fail(&asked->problem, ERR_BUSY, "an earlier change has yet to be saved; try again");
    }
    store_lock_release(&s->lock);
    bool ok = native_history_store(s, asked, &asked->problem);
    store_lock_acquire(&s->lock);
    t->has_unsaved_change = change_is_unsaved(s->change);
    t->import_is_in_doubt = t->has_unsaved_change;
    return ok;
}

/* ---- Choosing between them ---- */

/* Whether the job's delay after a failure is over. If not, this brings `*wake_ns` forward to when it will be. */
static bool delay_is_over(const native_store *s, schedule_job job, int64_t *wake_ns) {
    int64_t retry_ns = schedule_retry_ns(s->schedule, job);
    if (retry_ns <= clock_steady_ns()) return true;
    *wake_ns = MIN(*wake_ns, retry_ns);
    return false;
}

/* When both jobs can run they alternate, except that eviction goes on until it has made up for the last seal. */
static schedule_job next_turn(const sealer *t) {
    const native_store *s = t->store;
    if (t->last_job == JOB_SEAL) return JOB_MAINTENANCE;
    if (disk_space_needs_eviction(s->space) && segment_bytes(s) > t->seal_again_bytes) return JOB_MAINTENANCE;
    return JOB_SEAL;
}

/* Attempts one job and returns true, or else sets `*wake_ns` to when one may be due. */
static bool work(sealer *t, int64_t *wake_ns) {
    native_store *s = t->store;
    assert(store_lock_may_change(&s->lock));
    seal_plan seal = schedule_plan_seal(s->schedule);
    bool can_seal = seal.is_due;
    bool can_maintain = schedule_maintenance_is_due(s->schedule);
    *wake_ns = can_seal ? NEVER_NS : seal.next_ns;
    if (!can_maintain) *wake_ns = MIN(*wake_ns, schedule_next_maintenance_ns(s->schedule));

    if (change_is_unsaved(s->change)) { /* Nothing else can happen before it is committed. */
        can_seal = change_is_seal(s->change);
        can_maintain = !can_seal;
    }
    if (can_seal) can_seal = delay_is_over(s, JOB_SEAL, wake_ns);
    if (can_maintain) can_maintain = delay_is_over(s, JOB_MAINTENANCE, wake_ns);
    if (!can_seal && !can_maintain) return false;

    schedule_job job = can_seal ? JOB_SEAL : JOB_MAINTENANCE;
    if (can_seal && can_maintain) job = next_turn(t);
    t->last_job = job;
    t->is_working = true;
    switch (job) {
    case JOB_SEAL: attempt_seal(t, seal.signal); break;
    case JOB_MAINTENANCE: attempt_maintenance(t); break;
    }
    t->is_working = false;
    t->has_unsaved_change = change_is_unsaved(s->change);
    return true;
}

/* ---- The thread ---- */

static void trim_memory(sealer *t) {
    native_store *s = t->store;
    store_lock_release(&s->lock);
    segment_writer_release_memory(s->writer);
    heap_give_back();
    store_lock_acquire(&s->lock);
}

static void *run(void *context) {
    sealer *t = context;
    native_store *s = t->store;
    store_lock_become_sealer(&s->lock);
    setpriority(PRIO_PROCESS, (id_t)gettid(), NICENESS); /* On Linux this is the thread's alone. */
    int64_t trim_ns = clock_steady_ns() + TRIM_AFTER_NS;
    store_lock_acquire(&s->lock);
    while (t->is_running) {
        history_import *asked = history_handoff_waiting(&t->import);
        if (asked) history_handoff_finish(&t->import, attempt_import(t, asked));
        int64_t wake_ns;
        if (work(t, &wake_ns)) {
            trim_ns = clock_steady_ns() + TRIM_AFTER_NS;
        } else if (trim_ns <= clock_steady_ns()) {
            trim_ns = NEVER_NS;
            trim_memory(t);
        } else {
            schedule_sleep(s->schedule, MIN(wake_ns, trim_ns));
        }
    }
    store_lock_release(&s->lock);
    return NULL;
}

bool sealer_start(sealer *t, error *err) {
    assert(!t->is_running && store_lock_is_sealer(&t->store->lock));
    t->is_running = true;
    errno = pthread_create(&t->thread, NULL, run, t);
    if (errno) {
        t->is_running = false;
        return error_errno(err, "start a thread");
    }
    pthread_setname_np(t->thread, "sealer");
    return true;
}

void sealer_stop(sealer *t) {
    native_store *s = t->store;
    store_lock_acquire(&s->lock);
    bool was_running = t->is_running;
    t->is_running = false;
    schedule_wake(s->schedule);
    store_lock_release(&s->lock);
    if (was_running) pthread_join(t->thread, NULL);
    store_lock_become_sealer(&s->lock);
}

/* ---- For other threads ---- */

bool sealer_import_history(sealer *t, history_import *asked) {
    native_store *s = t->store;
    store_lock_acquire(&s->lock);
    schedule_wake(s->schedule);
    bool ok = history_handoff_submit(&t->import, asked);
    store_lock_release(&s->lock);
    return ok;
}

bool sealer_has_work(const sealer *t) {
    const native_store *s = t->store;
    assert(store_lock_is_held(&s->lock));
    return t->is_working || schedule_plan_seal(s->schedule).is_due || schedule_maintenance_is_due(s->schedule);
}

const error *sealer_blocking_failure(const sealer *t) {
    const schedule *sch = t->store->schedule;
    const error *failure = schedule_failure(sch, JOB_SEAL);
    if (!failure && t->has_unsaved_change) failure = schedule_failure(sch, JOB_MAINTENANCE);
    return failure;
}
