#include "store/native/committer.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "base/heap.h"
#include "base/logger.h"

/* A quick disk syncs so often that many small requests hardly share a sync, and each sync costs more CPU than a
 * request. So after a group of this many writes or more, the next begins no sooner than this long after it began. Fewer
 * senders never wait. */
#define LARGE_GROUP_WRITES 8
#define LARGE_GROUP_INTERVAL_NS MILLISECOND_NS
/* A group ends once it has more than the working space divided by this. */
#define GROUP_DIVISOR 8

/* With this much memory in rows, huge pages pay. The sealer ends their use when it is next idle. */
#define HUGE_PAGES_FROM_BYTES (32 * MIB)
#define HEAP_STEPS_IN_ROW_MEMORY 10

/* A failed append makes the engine unwritable for this long. A balancer that then sends nothing must not keep it so. */
#define FAILURE_SHOWN_NS (10 * SECOND_NS)

struct committer {
    native_store *store;
    pthread_t thread;
    pthread_cond_t wake;
    bool is_running;

    engine_write *queue, **queue_end;

    uint64_t failed_writes;
    int64_t failed_at_ns; /* Steady time. It is 0 once an append has worked again. */
    error problem;
};

committer *committer_create(native_store *s) {
    committer *c = calloc(1, sizeof *c);
    if (!c) return NULL;
    c->store = s;
    c->queue_end = &c->queue;
    pthread_cond_init(&c->wake, NULL);
    return c;
}

void committer_destroy(committer *c) {
    if (!c) return;
    assert(!c->is_running && !c->queue);
    pthread_cond_destroy(&c->wake);
    free(c);
}

/* ---- The queue ---- */

void committer_submit(committer *c, engine_write *write) {
    assert(!write->next && write->rows->count > 0);
    store_lock_acquire(&c->store->lock);
    *c->queue_end = write;
    c->queue_end = &write->next;
    store_lock_release(&c->store->lock);
    pthread_cond_signal(&c->wake);
}

/* Removes the first writes from the queue, at least one, and sets `*bytes` to what they will add to the WAL. */
static engine_write *dequeue_group(committer *c, size_t *bytes) {
    assert(store_lock_is_held(&c->store->lock));
    assert(c->queue && !*c->queue_end);
    size_t max_bytes = disk_space_working_bytes(c->store->space) / GROUP_DIVISOR;
    engine_write *group = c->queue;
    engine_write **end = &group;
    for (*bytes = 0; *end && *bytes <= max_bytes; end = &(*end)->next) *bytes += wal_bytes_of(*end);
    c->queue = *end;
    if (!c->queue) c->queue_end = &c->queue;
    *end = NULL;
    return group;
}

/* Moves all of the queue to the end of the group. */
static void dequeue_rest(committer *c, engine_write *group) {
    assert(store_lock_is_held(&c->store->lock));
    while (group->next) group = group->next;
    group->next = c->queue;
    c->queue = NULL;
    c->queue_end = &c->queue;
}

/* ---- Committing one group ---- */

static bool claim_disk_space(native_store *s, size_t bytes, error *err) {
    if (disk_space_claim_wal(s->space, bytes)) return true;
    schedule_request_maintenance(s->schedule);
    return disk_space_await_wal(s->space, bytes, err);
}

static bool reserve_head(native_store *s, const engine_write *group, error *err) {
    size_t counts[SIGNAL_COUNT] = {0};
    for (; group; group = group->next) counts[group->rows->signal]++;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!head_reserve(s->head, signal, counts[signal], err)) return false;
    }
    return true;
}

/* Secures all that the group needs, because nothing may fail once it is durable. */
static bool prepare(committer *c, engine_write *group, size_t bytes, error *err) {
    if (!claim_disk_space(c->store, bytes, err)) {
        dequeue_rest(c, group); /* Those behind the group have waited long enough too, and are refused with it. */
        return false;
    }
    return reserve_head(c->store, group, err);
}

static bool make_durable(native_store *s, engine_write *group, error *err) {
    assert(!store_lock_is_held(&s->lock));
    if (!disk_limit_check_min_free(&s->config, err) || !wal_append(s->wal, group, err)) return false;
    assert(group->rows->first_seq >= s->acknowledged.mark.next_seq); /* No acknowledged number is used again. */
    watermark_advance(&s->acknowledged, group);
    return true;
}

/* Shows the group's rows to scans. */
static void publish(committer *c, const engine_write *group) {
    if (c->failed_at_ns) log_info("storing works again");
    c->failed_at_ns = 0;
    for (; group; group = group->next) head_add(c->store->head, group->rows);
}

static void record_failure(committer *c, const engine_write *group, const error *failure) {
    assert(store_lock_is_held(&c->store->lock));
    if (!c->failed_at_ns) log_error("cannot store: %s; senders get 503 until it works again", failure->message);
    c->failed_at_ns = clock_steady_ns();
    c->problem = *failure;
    for (; group; group = group->next) c->failed_writes++;
}

/* A request may have been on its way when its project was deleted. */
static bool has_deleted_project(const native_store *s, const engine_write *group) {
    const buffer *projects = project_list_in_force(s->projects);
    for (; group; group = group->next) {
        if (retention_is_deleted(projects, group->rows->project)) return true;
    }
    return false;
}

/* Takes in the outcome of the append, and wakes the sealer only if that gives it work sooner. */
static void conclude(committer *c, const engine_write *group, const error *failure) {
    native_store *s = c->store;
    disk_space_end_wal_claim(s->space);
    seal_plan before = schedule_plan_seal(s->schedule);
    if (failure) {
        record_failure(c, group, failure);
    } else {
        publish(c, group);
    }
    seal_plan after = schedule_plan_seal(s->schedule);
    if (after.is_due || after.next_ns < before.next_ns) schedule_wake(s->schedule);
    if (has_deleted_project(s, group)) schedule_request_maintenance(s->schedule);
}

static void prefer_huge_pages_if_busy(budget *row_memory) {
    if (budget_used(row_memory) >= HUGE_PAGES_FROM_BYTES)
        heap_prefer_huge_pages(row_memory->limit / HEAP_STEPS_IN_ROW_MEMORY);
}

/* This does not wait on the condition, or each arrival would wake the thread. */
static void sleep_until(int64_t deadline_ns) {
    int64_t left_ns = deadline_ns - clock_steady_ns();
    if (left_ns > 0) nanosleep(&(struct timespec){.tv_nsec = left_ns}, NULL);
}

/* It is called, and returns, with the lock held, but writes and answers without it. */
static void commit_group(committer *c) {
    native_store *s = c->store;
    size_t bytes;
    engine_write *group = dequeue_group(c, &bytes);
    int64_t began_ns = clock_steady_ns();
    error err;
    bool ok = prepare(c, group, bytes, &err);
    store_lock_release(&s->lock);

    prefer_huge_pages_if_busy(s->config.row_memory);
    if (ok) ok = make_durable(s, group, &err);
    const error *failure = ok ? NULL : &err;

    store_lock_acquire(&s->lock);
    conclude(c, group, failure);
    store_lock_release(&s->lock);

    size_t answered = engine_answer(group, failure);
    if (answered >= LARGE_GROUP_WRITES) sleep_until(began_ns + LARGE_GROUP_INTERVAL_NS);
    store_lock_acquire(&s->lock);
}

/* ---- The thread ---- */

static void *run(void *context) {
    committer *c = context;
    store_lock *lock = &c->store->lock;
    store_lock_acquire(lock);
    while (c->queue || c->is_running) {
        if (c->queue) {
            commit_group(c);
        } else {
            mutex_wait(&lock->mutex, &c->wake);
        }
    }
    store_lock_release(lock);
    return NULL;
}

bool committer_start(committer *c, error *err) {
    assert(!c->is_running);
    c->is_running = true;
    errno = pthread_create(&c->thread, NULL, run, c);
    if (errno) {
        c->is_running = false;
        return error_errno(err, "start a thread");
    }
    pthread_setname_np(c->thread, "committer");
    return true;
}

void committer_stop(committer *c) {
    store_lock_acquire(&c->store->lock);
    bool was_running = c->is_running;
    c->is_running = false;
    pthread_cond_signal(&c->wake);
    store_lock_release(&c->store->lock);
    if (was_running) pthread_join(c->thread, NULL);
}

uint64_t committer_failed_writes(const committer *c) {
    assert(store_lock_is_held(&c->store->lock));
    return c->failed_writes;
}

const error *committer_recent_failure(const committer *c) {
    assert(store_lock_is_held(&c->store->lock));
    bool is_recent = c->failed_at_ns && clock_steady_ns() < c->failed_at_ns + FAILURE_SHOWN_NS;
    return is_recent ? &c->problem : NULL;
}
