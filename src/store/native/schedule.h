/* schedule.h: decides when the sealer works, and wakes it.
 *
 * The sealer has two jobs. A *seal* is due by the size and the age of the head: large segments make queries cheap, so
 * rows wait until memory, the WAL or their age says otherwise. *Maintenance* is due whenever something has changed
 * since it last found nothing to do, and when a segment expires. A job that fails is tried again after a growing delay.
 *
 * Every function but the first two needs the store's lock. Times are steady times unless a comment says otherwise. */
#pragma once

#include "store/native/disk_space.h"
#include "store/native/head.h"
#include "store/native/project_list.h"

/* More rows than this make a segment no cheaper to query, and the raw rows at the edges of a range dearer. */
#define SCHEDULE_SEGMENT_ROWS_MAX ((size_t)4 << 20)

typedef struct schedule schedule;

/* What a schedule looks at. It borrows all of this. */
typedef struct {
    const engine_config *config;
    store_lock *lock;
    const wal *wal;
    const head *head;
    const project_list *projects;
    const disk_space *space;
    size_t writer_memory_bytes; /* What a seal or a compaction may hold. */
} schedule_inputs;

/* Returns NULL if there is no memory. */
schedule *schedule_create(schedule_inputs inputs);
/* The schedule may be NULL. */
void schedule_destroy(schedule *sch);

/* ---- Asking for work. Each of these wakes the sealer. ---- */

/* Asks for all rows before the sequence number to be sealed. */
void schedule_request_seal(schedule *sch, uint64_t before_seq);
/* Asks for a seal because a request waits for the head's memory. */
void schedule_request_memory(schedule *sch);
void schedule_request_maintenance(schedule *sch);
void schedule_wake(schedule *sch);

/* Gives up the lock until the sealer is woken, or until the deadline, which may be NEVER_NS. */
void schedule_sleep(schedule *sch, int64_t deadline_ns);

/* ---- What is due ---- */

typedef struct {
    bool is_due;
    signal_kind signal; /* If a seal is due, this signal's. */
    /* When one signal's rows are due by their own size or age, if nothing more arrives. It may be past, or NEVER_NS. */
    int64_t next_ns;
} seal_plan;

seal_plan schedule_plan_seal(const schedule *sch);
/* A signal is due once it has this much memory, or this many rows, in the head. One seal takes about as much at most.
 */
size_t schedule_seal_bytes(const schedule *sch);
size_t schedule_seal_rows(const schedule *sch);

bool schedule_maintenance_is_due(const schedule *sch);
/* Returns when to look again whether a segment has expired, or NEVER_NS. */
int64_t schedule_next_maintenance_ns(const schedule *sch);

/* Segments of earlier releases are upgraded only from the first seal on, so that a start is spent on the senders'
 * backlog. */
bool schedule_upgrades_are_allowed(const schedule *sch);
void schedule_allow_upgrades(schedule *sch);

/* ---- What was done ---- */

/* Call this as sealed rows leave the head. It answers any request for memory. */
void schedule_note_memory_freed(schedule *sch);
/* These two enclose a step of maintenance. A request that comes between them makes it due again. `next_expiry_ns` is by
 * retention_now_ns. */
void schedule_begin_maintenance(schedule *sch);
void schedule_end_maintenance(schedule *sch, int64_t next_expiry_ns);

typedef enum { JOB_SEAL, JOB_MAINTENANCE } schedule_job;
#define SCHEDULE_JOBS 2

void schedule_note_success(schedule *sch, schedule_job job);
/* Logs the failure, unless many have come before it, and delays the job's next attempt. */
void schedule_note_failure(schedule *sch, schedule_job job, const error *why);
/* Returns why the job's latest attempt failed, or NULL if it did not. The error lasts until the lock is released. */
const error *schedule_failure(const schedule *sch, schedule_job job);
/* Returns the time before which the job is not to be attempted, or 0. */
int64_t schedule_retry_ns(const schedule *sch, schedule_job job);
/* Lets both jobs be attempted at once, whatever has failed. */
void schedule_cancel_delays(schedule *sch);
