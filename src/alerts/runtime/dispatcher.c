/* The dispatcher starts a job for each channel that has a delivery due, and one for the heartbeat. A job has a thread
 * for as long as it takes, so no receiver waits for another. (libcurl's multi interface would not do: it blocks while a
 * mail server considers a message.)
 *
 * A delivery is noted only after the receiver has answered, so a crash in between repeats it, under the same id. */
#include "alerts/runtime/dispatcher.h"

#include <inttypes.h>
#include <stdlib.h>

#include "alerts/channels/heartbeat.h"
#include "alerts/runtime/worker.h"
#include "base/logger.h"

/* A notice that goes out later than this says from when it is. */
#define DELAYED_NS (10 * MINUTE_NS)
#define JOBS_MAX (SETTINGS_CHANNELS_MAX + 1)

/* A delivery or a ping that is under way. */
typedef struct {
    alert_dispatcher *dispatcher;
    pthread_t thread;
    cancel cancel;
    int64_t began_ns; /* On the wall clock. */
    bool is_done;     /* The store's lock guards this. */

    /* A ping has none of these. */
    alert_settings *settings;
    const alert_channel *to; /* It points into `settings`. */
    uint64_t notice_id;
    buffer notice; /* A copy of the entry's `members`, since the entry may go while the job runs. */
    notice_item_set superseded;
} delivery_job;

struct alert_dispatcher {
    const alerts_options *options;
    alert_store *store;
    alerts_worker worker;

    /* The store's lock guards the members below. */
    delivery_job *jobs[JOBS_MAX];
    size_t job_count;
    bool ping_due;
    heartbeat_status heartbeat;
};

/* ---- On a job's thread ---- */

static void note_ping(const delivery_job *job, const error *failure) {
    heartbeat_status *status = &job->dispatcher->heartbeat;
    if (failure && !status->failed) log_warn("the heartbeat failed: %s", failure->message);
    if (!failure && status->failed) log_info("the heartbeat works again");
    if (failure) status->problem = *failure;
    status->failed = failure != NULL;
    status->tried_ns = job->began_ns;
}

static void note_delivery(const delivery_job *job, const error *failure, retry_advice advice, int64_t took_ns) {
    alert_store *store = job->dispatcher->store;
    outbox *queue = alert_store_outbox(store);
    outbox_entry *entry = outbox_find(queue, job->notice_id);
    if (!entry) return;
    delivery *tried = outbox_delivery_to(entry, job->to->id);
    if (!tried || (failure && tried->state == DELIVERY_CANCELLED)) return;
    outbox_note_attempt(queue, entry, tried, failure, advice, job->began_ns, took_ns);
    /* The channel may have been mended meanwhile. */
    if (job->settings != alert_store_settings(store)) outbox_make_all_due(queue);
    alert_store_save_delivery(store, entry, tried);
    if (failure && (tried->attempts == 1 || tried->state == DELIVERY_FAILED)) {
        log_warn("notice %016" PRIx64 " did not reach '%s', and is %s: %s", job->notice_id, job->to->name.ptr,
                 tried->state == DELIVERY_FAILED ? "given up" : "tried again", failure->message);
    }
    if (entry->status == NOTICE_RESOLVED) alert_store_forget_deleted(store);
}

/* `failure` is NULL for a success. */
static void note_outcome(const delivery_job *job, const error *failure, retry_advice advice, int64_t took_ns) {
    assert(mutex_is_held(job->dispatcher->worker.lock));
    if (failure && failure->kind == ERR_CANCELLED) return;
    if (job->to) {
        note_delivery(job, failure, advice, took_ns);
    } else {
        note_ping(job, failure);
    }
}

static bool send_notice(const delivery_job *job, retry_advice *advice, error *err) {
    if (job->notice.failed) return error_no_memory(err);
    arena memory = {0};
    notice n;
    bool ok = notice_parse_members(buffer_slice(&job->notice), &memory, &n, err) &&
              notice_leave_out(&n, job->superseded, &memory, err);
    if (ok) {
        n.is_delayed = job->began_ns - n.time_ns > DELAYED_NS;
        ok = channel_deliver(job->to, &n, job->began_ns, &job->cancel, advice, err);
    }
    arena_free(&memory);
    return ok;
}

static void *run_job(void *context) {
    delivery_job *job = context;
    alert_dispatcher *d = job->dispatcher;
    retry_advice advice = {0};
    error err;
    int64_t began_ns = clock_steady_ns();
    bool sent;
    if (job->to) {
        sent = send_notice(job, &advice, &err);
    } else {
        sent = heartbeat_send(d->options->config.heartbeat_url, &job->cancel, &err);
    }

    alert_store_lock(d->store);
    note_outcome(job, sent ? NULL : &err, advice, clock_steady_ns() - began_ns);
    job->is_done = true;
    dispatcher_wake(d);
    alert_store_unlock(d->store);
    return NULL;
}

/* ---- On the dispatcher's thread, with the lock ---- */

static delivery_job *create_job(alert_dispatcher *d, int64_t now_ns) {
    delivery_job *job = malloc(sizeof *job);
    if (job) *job = (delivery_job){.dispatcher = d, .cancel = {.deadline_ns = NEVER_NS}, .began_ns = now_ns};
    return job;
}

static void destroy_job(delivery_job *job) {
    settings_release(job->settings);
    buffer_free(&job->notice);
    free(job);
}

/* Takes the job over. One that cannot start counts as an attempt that failed. */
static void start_job(alert_dispatcher *d, delivery_job *job) {
    assert(d->job_count < JOBS_MAX);
    int cause = pthread_create(&job->thread, NULL, run_job, job);
    if (cause == 0) {
        d->jobs[d->job_count++] = job;
        return;
    }
    error err;
    error_set(&err, ERR_IO, "cannot start a thread: %s", strerror(cause));
    note_outcome(job, &err, (retry_advice){0}, 0);
    destroy_job(job);
}

static bool has_stale_address(const alert_dispatcher *d, const delivery_job *job) {
    const alert_channel *now = settings_channel_by_id(alert_store_settings(d->store), job->to->id);
    return !now || !slice_equal(now->url, job->to->url);
}

/* Frees the jobs that are done, and cancels those that go to an address that their channel no longer has. */
static void reap_jobs(alert_dispatcher *d) {
    for (size_t i = d->job_count; i-- > 0;) {
        delivery_job *job = d->jobs[i];
        if (job->is_done) {
            pthread_join(job->thread, NULL); /* It has let go of the lock, which is the last thing that it does. */
            destroy_job(job);
            d->jobs[i] = d->jobs[--d->job_count];
        } else if (job->to && has_stale_address(d, job)) {
            cancel_request(&job->cancel);
        }
    }
}

static word_list busy_channels(const alert_dispatcher *d, slice ids[static JOBS_MAX]) {
    word_list busy = {.items = ids};
    for (size_t i = 0; i < d->job_count; i++) {
        if (d->jobs[i]->to) ids[busy.count++] = d->jobs[i]->to->id;
    }
    return busy;
}

/* Returns when the next delivery may be due. A job that ends wakes the dispatcher too. */
static int64_t start_delivery(alert_dispatcher *d, word_list busy, int64_t now_ns) {
    if (busy.count == SETTINGS_CHANNELS_MAX) return NEVER_NS;
    outbox *queue = alert_store_outbox(d->store);
    alert_settings *settings = alert_store_settings(d->store);
    outbox_entry *entry;
    int64_t next_ns;
    const delivery *due = outbox_next(queue, busy, now_ns, &entry, &next_ns);
    if (!due) return next_ns;
    const alert_channel *to = settings_channel_by_id(settings, slice_of(due->channel));
    if (!to) {
        alert_store_cancel_orphans(d->store);
        return now_ns;
    }
    delivery_job *job = create_job(d, now_ns);
    if (!job) return now_ns + SECOND_NS;
    job->settings = settings_retain(settings);
    job->to = to;
    job->notice_id = entry->id;
    buffer_append(&job->notice, entry->members);
    job->superseded = due->superseded;
    outbox_supersede(queue, entry, due);
    start_job(d, job);
    return now_ns;
}

/* Starts the ping and one delivery, if they are due, and waits for neither. Returns when to call it again. */
static int64_t dispatch(alert_dispatcher *d, int64_t now_ns) {
    reap_jobs(d);
    slice ids[JOBS_MAX];
    word_list busy = busy_channels(d, ids);
    bool is_pinging = busy.count < d->job_count;
    if (d->ping_due && !is_pinging) {
        d->ping_due = false;
        delivery_job *ping = create_job(d, now_ns);
        if (ping) start_job(d, ping);
    }
    return start_delivery(d, busy, now_ns);
}

/* The lock is given up between any two deliveries, so that a long queue keeps no other thread waiting. */
static void *run(void *context) {
    alert_dispatcher *d = context;
    int64_t due_ns = NEVER_NS;
    for (bool runs = true; runs;) {
        alert_store_lock(d->store);
        runs = alerts_worker_await(&d->worker, due_ns);
        if (runs) due_ns = dispatch(d, clock_wall_ns());
        alert_store_unlock(d->store);
    }
    return NULL;
}

/* ---- On other threads ---- */

alert_dispatcher *dispatcher_create(const alerts_options *options, alert_store *store) {
    alert_dispatcher *d = calloc(1, sizeof *d);
    if (!d) return NULL;
    d->options = options;
    d->store = store;
    alerts_worker_init(&d->worker, alert_store_mutex(store));
    return d;
}

bool dispatcher_start(alert_dispatcher *d, error *err) {
    return alerts_worker_start(&d->worker, run, d, "dispatcher", err);
}

void dispatcher_destroy(alert_dispatcher *d) {
    if (!d) return;
    alerts_worker_stop(&d->worker);
    /* The list of jobs no longer changes. The lock is not held here, since each job needs it to end. */
    for (size_t i = 0; i < d->job_count; i++) cancel_request(&d->jobs[i]->cancel);
    for (size_t i = 0; i < d->job_count; i++) {
        pthread_join(d->jobs[i]->thread, NULL);
        destroy_job(d->jobs[i]);
    }
    alerts_worker_destroy(&d->worker);
    free(d);
}

void dispatcher_wake(alert_dispatcher *d) { alerts_worker_wake(&d->worker); }

void dispatcher_set_ping_due(alert_dispatcher *d, bool is_due) {
    assert(mutex_is_held(d->worker.lock));
    d->ping_due = is_due;
    if (is_due) dispatcher_wake(d);
}

const heartbeat_status *dispatcher_heartbeat(const alert_dispatcher *d) {
    assert(mutex_is_held(d->worker.lock));
    return &d->heartbeat;
}
