#include "store/native/schedule.h"

#include <stdlib.h>

#include "base/logger.h"
#include "store/segment/write/writer.h"

/* A signal with this much in the head is sealed once its senders fall silent, so that an idle server is a small one. */
#define QUIET_BYTES (16 * MIB)
#define QUIET_NS (30 * SECOND_NS)

/* The time by which segments expire can jump while the sealer sleeps, so it looks at least this often. */
#define EXPIRY_SLEEP_MAX_NS HOUR_NS

/* The delay after a failure doubles from the first of these to the second. */
#define RETRY_MIN_NS (100 * MILLISECOND_NS)
#define RETRY_MAX_NS (30 * SECOND_NS)
#define RETRY_DOUBLINGS_MAX 16
/* Of the failures in a row, the first few are logged, and then about one an hour. */
#define FAILURES_LOGGED 3
#define FAILURES_PER_REMINDER (HOUR_NS / RETRY_MAX_NS)

typedef struct {
    unsigned failures; /* Since the job last succeeded. */
    int64_t retry_ns;
    error problem;
} backoff;

struct schedule {
    schedule_inputs in;
    pthread_cond_t wake;

    uint64_t seal_before_seq;
    bool memory_is_wanted;

    bool maintenance_is_wanted;
    int64_t next_expiry_ns; /* By retention_now_ns. */
    bool upgrades_are_allowed;

    backoff jobs[SCHEDULE_JOBS];
};

schedule *schedule_create(schedule_inputs inputs) {
    schedule *sch = calloc(1, sizeof *sch);
    if (!sch) return NULL;
    sch->in = inputs;
    pthread_cond_init(&sch->wake, NULL);
    return sch;
}

void schedule_destroy(schedule *sch) {
    if (!sch) return;
    pthread_cond_destroy(&sch->wake);
    free(sch);
}

static bool is_locked(const schedule *sch) { return store_lock_is_held(sch->in.lock); }

/* ---- Asking for work ---- */

void schedule_wake(schedule *sch) {
    assert(is_locked(sch));
    pthread_cond_signal(&sch->wake);
}

void schedule_request_seal(schedule *sch, uint64_t before_seq) {
    assert(is_locked(sch));
    sch->seal_before_seq = MAX(sch->seal_before_seq, before_seq);
    schedule_wake(sch);
}

void schedule_request_memory(schedule *sch) {
    assert(is_locked(sch));
    sch->memory_is_wanted = true;
    schedule_wake(sch);
}

void schedule_request_maintenance(schedule *sch) {
    assert(is_locked(sch));
    sch->maintenance_is_wanted = true;
    schedule_wake(sch);
}

void schedule_sleep(schedule *sch, int64_t deadline_ns) {
    assert(store_lock_may_change(sch->in.lock));
    mutex_wait_until(&sch->in.lock->mutex, &sch->wake, deadline_ns);
}

/* ---- What is due ---- */

/* Two fifths of the rows' memory, so that as much again can arrive while it is being sealed. */
size_t schedule_seal_bytes(const schedule *sch) { return sch->in.config->row_memory->limit / 5 * 2; }

size_t schedule_seal_rows(const schedule *sch) {
    return CLAMP(sch->in.writer_memory_bytes / SEGMENT_SCRATCH_PER_ROW, 1, SCHEDULE_SEGMENT_ROWS_MAX);
}

/* Returns when a signal's rows will be due if nothing more arrives, which is 0 if they are due by their size. */
static int64_t due_ns(const schedule *sch, head_list list) {
    if (list.count == 0) return NEVER_NS;
    const head_entry *oldest = &list.entries[0], *newest = &list.entries[list.count - 1];
    if (list.bytes >= schedule_seal_bytes(sch) || list.rows >= schedule_seal_rows(sch)) return 0;
    if (oldest->rows->first_seq < sch->seal_before_seq) return 0;
    int64_t aged_ns = retention_time_after(oldest->arrived_ns, sch->in.config->seal_interval_ns);
    if (list.bytes < QUIET_BYTES) return aged_ns;
    return MIN(aged_ns, newest->arrived_ns + QUIET_NS);
}

static bool wal_is_full(const schedule *sch) {
    return wal_bytes(sch->in.wal) >= sch->in.config->checkpoint_bytes || disk_space_wal_is_waiting(sch->in.space);
}

static bool memory_is_short(const schedule *sch) {
    return sch->memory_is_wanted || head_bytes(sch->in.head) >= sch->in.config->row_memory->limit / 5 * 3;
}

seal_plan schedule_plan_seal(const schedule *sch) {
    assert(is_locked(sch));
    const head *h = sch->in.head;
    seal_plan plan = {.next_ns = NEVER_NS};
    if (head_rows(h) == 0) return plan;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        int64_t signal_due_ns = due_ns(sch, head_list_of(h, signal));
        if (signal_due_ns >= plan.next_ns) continue;
        plan.signal = signal;
        plan.next_ns = signal_due_ns;
    }
    if (wal_is_full(sch)) {
        plan.is_due = true;
        plan.signal = head_oldest(h); /* It keeps the most files of the WAL from being dropped. */
    } else if (memory_is_short(sch)) {
        plan.is_due = true;
        plan.signal = head_largest(h);
    } else {
        plan.is_due = plan.next_ns <= clock_steady_ns();
    }
    return plan;
}

bool schedule_maintenance_is_due(const schedule *sch) {
    if (!project_list_is_known(sch->in.projects)) return false;
    return sch->maintenance_is_wanted || sch->next_expiry_ns <= retention_now_ns(sch->in.config);
}

int64_t schedule_next_maintenance_ns(const schedule *sch) {
    if (!project_list_is_known(sch->in.projects) || sch->next_expiry_ns == NEVER_NS) return NEVER_NS;
    int64_t wait_ns = sch->next_expiry_ns - retention_now_ns(sch->in.config);
    return clock_steady_ns() + CLAMP(wait_ns, 0, EXPIRY_SLEEP_MAX_NS);
}

bool schedule_upgrades_are_allowed(const schedule *sch) {
    assert(is_locked(sch));
    return sch->upgrades_are_allowed;
}

void schedule_allow_upgrades(schedule *sch) {
    assert(is_locked(sch));
    sch->upgrades_are_allowed = true;
}

/* ---- What was done ---- */

void schedule_note_memory_freed(schedule *sch) {
    assert(store_lock_may_change(sch->in.lock));
    sch->memory_is_wanted = false;
}

void schedule_begin_maintenance(schedule *sch) {
    assert(store_lock_may_change(sch->in.lock));
    sch->maintenance_is_wanted = false;
}

void schedule_end_maintenance(schedule *sch, int64_t next_expiry_ns) {
    assert(store_lock_may_change(sch->in.lock));
    sch->next_expiry_ns = next_expiry_ns;
}

void schedule_note_success(schedule *sch, schedule_job job) {
    assert(store_lock_may_change(sch->in.lock));
    sch->jobs[job] = (backoff){0};
}

void schedule_note_failure(schedule *sch, schedule_job job, const error *why) {
    static const char *const consequences[SCHEDULE_JOBS] = {
        [JOB_SEAL] = "the rows stay in the write-ahead log, and sealing will be tried again",
        [JOB_MAINTENANCE] = "that will be tried again",
    };
    assert(store_lock_may_change(sch->in.lock));
    backoff *b = &sch->jobs[job];
    if (b->failures < FAILURES_LOGGED || b->failures % FAILURES_PER_REMINDER == 0)
        log_error("%s; %s", why->message, consequences[job]);
    int64_t delay_ns = RETRY_MIN_NS << MIN(b->failures, RETRY_DOUBLINGS_MAX);
    b->retry_ns = clock_steady_ns() + MIN(delay_ns, RETRY_MAX_NS);
    b->failures++;
    b->problem = *why;
}

const error *schedule_failure(const schedule *sch, schedule_job job) {
    assert(is_locked(sch));
    return sch->jobs[job].failures ? &sch->jobs[job].problem : NULL;
}

int64_t schedule_retry_ns(const schedule *sch, schedule_job job) {
    assert(is_locked(sch));
    return sch->jobs[job].retry_ns;
}

void schedule_cancel_delays(schedule *sch) {
    assert(is_locked(sch));
    for (schedule_job job = 0; job < SCHEDULE_JOBS; job++) sch->jobs[job].retry_ns = 0;
    schedule_wake(sch);
}
