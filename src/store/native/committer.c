/* Group commit: whatever arrives during one sync shares the next. */
#include <time.h>

#include "base/heap.h"
#include "base/logger.h"
#include "store/disk_limit.h"
#include "store/native/native_store.h"

/* A quick disk syncs so often that a crowd of small requests hardly shares any, and each sync costs more CPU than a
 * request. So after a group of CROWD or more, the next begins no sooner than this after it. Fewer senders never wait.
 */
#define CROWD 8
#define CROWD_INTERVAL_NS MILLISECOND_NS
/* With this much in rows, huge pages pay. The sealer ends them when it next rests. */
#define BUSY_BYTES (32 * MIB)
#define HEAP_STEPS_IN_ROW_MEMORY 10
/* A group ends once it has this share of the working room. */
#define GROUP_SHARES 8

void head_add(store *s, batch *rows) {
    head *h = &s->heads[rows->signal];
    head_entry entry = {batch_retain(rows), clock_steady_ns()};
    BUFFER_PUSH(&h->entries, entry);
    h->bytes += batch_bytes(rows);
    h->rows += rows->count;
    s->published_seq = rows->first_seq + rows->count;
}

/* Takes the first writes of the queue, which is not empty, and says how much log they make. */
static engine_write *take_group(store *s, size_t max_bytes, size_t *bytes) {
    engine_write *group = s->queue, **end = &group;
    for (*bytes = 0; *end && *bytes <= max_bytes; end = &(*end)->next) *bytes += wal_bytes_of(*end);
    s->queue = *end;
    if (!s->queue) s->queue_end = &s->queue;
    *end = NULL;
    return group;
}

/* Those behind a group that is refused have waited long enough too. */
static void join_queue(store *s, engine_write *group) {
    while (group->next) group = group->next;
    group->next = s->queue;
    s->queue = NULL;
    s->queue_end = &s->queue;
}

static bool await_disk_room(store *s, size_t bytes, error *err) {
    if (room_claim_log(s, bytes)) return true;
    atomic_store(&s->room.log_wanted, bytes);
    s->upkeep_wanted = true;
    pthread_cond_signal(&s->wake_sealer);
    bool claimed = false;
    for (int64_t deadline_ns = clock_steady_ns() + DISK_LIMIT_WAIT_NS; !claimed && clock_steady_ns() < deadline_ns;) {
        mutex_wait_until(&s->lock, &s->wake_committer, clock_steady_ns() + DISK_LIMIT_POLL_NS);
        claimed = room_claim_log(s, bytes);
    }
    atomic_store(&s->room.log_wanted, 0);
    return claimed || disk_limit_fail_full(&s->config, err);
}

/* Before the append, since afterwards nothing may fail. */
static bool reserve_heads(store *s, const engine_write *group, error *err) {
    size_t counts[SIGNAL_COUNT] = {0};
    for (; group; group = group->next) counts[group->rows->signal]++;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        buffer *entries = &s->heads[signal].entries;
        bool ok = buffer_reserve(entries, counts[signal] * sizeof(head_entry));
        entries->failed = false;
        if (!ok) return error_no_memory(err);
    }
    return true;
}

static void publish(store *s, const engine_write *group, const error *failure) {
    if (failure && !s->append_failed_ns)
        log_error("cannot store: %s; senders get 503 until it works again", failure->message);
    if (!failure && s->append_failed_ns) log_info("storing works again");
    s->append_failed_ns = failure ? clock_steady_ns() : 0;
    if (failure) s->append_problem = *failure;

    int64_t before_ns, after_ns;
    bool is_deleted = false; /* A request may have been on its way when its project was deleted. */
    schedule_seal(s, &before_ns);
    for (; group; group = group->next) {
        if (failure) s->insert_failures++;
        if (!failure) head_add(s, group->rows);
        is_deleted |= retention_is_deleted(&s->projects, group->rows->project);
    }
    s->upkeep_wanted |= is_deleted;
    if (is_deleted || schedule_seal(s, &after_ns) != SIGNAL_COUNT || after_ns < before_ns)
        pthread_cond_signal(&s->wake_sealer);
}

/* Not on the condition, or each arrival would wake the thread. */
static void let_crowd_gather(int64_t began_ns) {
    int64_t left_ns = began_ns + CROWD_INTERVAL_NS - clock_steady_ns();
    if (left_ns > 0) nanosleep(&(struct timespec){.tv_nsec = left_ns}, NULL);
}

void *committer_main(void *context) {
    store *s = context;
    mutex_lock(&s->lock);
    while (s->queue || s->committer_runs) {
        if (!s->queue) {
            mutex_wait(&s->lock, &s->wake_committer);
            continue;
        }
        size_t bytes;
        engine_write *group = take_group(s, room_working_bytes(s) / GROUP_SHARES, &bytes);
        int64_t began_ns = clock_steady_ns();
        error err;
        bool ok = await_disk_room(s, bytes, &err);
        if (!ok) join_queue(s, group);
        ok = ok && reserve_heads(s, group, &err);
        mutex_unlock(&s->lock);

        budget *rows = s->config.row_memory;
        if (budget_used(rows) >= BUSY_BYTES) heap_prefer_huge_pages(rows->limit / HEAP_STEPS_IN_ROW_MEMORY);
        ok = ok && disk_limit_check_min_free(&s->config, &err) && wal_append(&s->log, group, &err);
        if (ok) watermark_advance(&s->acknowledged, group);

        mutex_lock(&s->lock);
        s->room.log_claim = 0;
        publish(s, group, ok ? NULL : &err);
        mutex_unlock(&s->lock);
        if (engine_answer(group, ok ? NULL : &err) >= CROWD) let_crowd_gather(began_ns);
        mutex_lock(&s->lock);
    }
    mutex_unlock(&s->lock);
    return NULL;
}
