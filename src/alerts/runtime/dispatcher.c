/* The dispatcher starts an errand for each channel that has a delivery due, and one for the heartbeat. An errand has a
 * thread for as long as it takes, so no receiver waits for another. (libcurl's multi interface would not do: it blocks
 * while a mail server considers a message.)
 *
 * A delivery is noted only after the receiver has answered, so a crash in between repeats it, under the same id. */
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "alerts/channels/heartbeat.h"
#include "alerts/runtime/runtime.h"
#include "base/logger.h"

/* A message that goes out later than this says from when it is. */
#define DELAYED_NS (10 * MINUTE_NS)

struct errand {
    alerts *alerts;
    pthread_t thread;
    cancel cancel;
    int64_t began_ns; /* Wall time. */
    bool is_done;     /* Under the lock. */

    /* The heartbeat has none of these. */
    alert_settings *settings;
    const alert_channel *to; /* One of those settings. */
    uint64_t notice_id;
    buffer notice; /* As JSON. */
    notice_item_set superseded;
};

/* ---- On an errand's thread ---- */

static void note_ping(alerts *a, const errand *e, const error *failure) {
    if (failure && !a->ping_failed) log_warn("the heartbeat failed: %s", failure->message);
    if (!failure && a->ping_failed) log_info("the heartbeat works again");
    if (failure) a->ping_problem = *failure;
    a->ping_failed = failure != NULL;
    a->pinged_ns = e->began_ns;
}

static void note_delivery(alerts *a, const errand *e, const error *failure, retry_advice advice, int64_t took_ns) {
    outbox_entry *entry = outbox_find(&a->outbox, e->notice_id);
    delivery *d = entry ? outbox_delivery_to(entry, e->to->id) : NULL;
    if (!d || (failure && d->state == DELIVERY_CANCELLED)) return;
    outbox_note_attempt(&a->outbox, entry, d, failure, advice, e->began_ns, took_ns);
    if (e->settings != a->settings) outbox_make_all_due(&a->outbox); /* The channel may have been mended meanwhile. */
    ledger_save_delivery(a, entry, d);
    if (failure && (d->attempts == 1 || d->state == DELIVERY_FAILED)) {
        log_warn("notice %016" PRIx64 " did not reach '%s', and is %s: %s", e->notice_id, e->to->name.ptr,
                 d->state == DELIVERY_FAILED ? "given up" : "tried again", failure->message);
    }
    if (entry->status == NOTICE_RESOLVED) ledger_forget_deleted(a);
}

/* With the lock. `failure` is NULL for a success. */
static void note_outcome(alerts *a, const errand *e, const error *failure, retry_advice advice, int64_t took_ns) {
    if (failure && failure->kind == ERR_CANCELLED) return;
    if (e->to) {
        note_delivery(a, e, failure, advice, took_ns);
    } else {
        note_ping(a, e, failure);
    }
}

static bool send_notice(const errand *e, retry_advice *advice, error *err) {
    json_t *object = e->notice.failed ? NULL : json_loadb(e->notice.data, e->notice.len, JSON_ALLOW_NUL, NULL);
    if (!object) return error_no_memory(err);
    arena memory = {0};
    notice n;
    bool ok = notice_read(object, &memory, &n, err) && notice_leave_out(&n, e->superseded, &memory, err);
    n.is_delayed = e->began_ns - n.time_ns > DELAYED_NS;
    ok = ok && channel_deliver(e->to, &n, e->began_ns, &e->cancel, advice, err);
    arena_free(&memory);
    json_decref(object);
    return ok;
}

static void *run_errand(void *context) {
    errand *e = context;
    alerts *a = e->alerts;
    retry_advice advice = {0};
    error err;
    int64_t began_ns = clock_steady_ns();
    bool sent =
        e->to ? send_notice(e, &advice, &err) : heartbeat_send(a->options.config.heartbeat_url, &e->cancel, &err);

    mutex_lock(&a->lock);
    note_outcome(a, e, sent ? NULL : &err, advice, clock_steady_ns() - began_ns);
    e->is_done = true;
    alerts_wake(&a->courier);
    mutex_unlock(&a->lock);
    return NULL;
}

/* ---- On the dispatcher's thread, with the lock ---- */

static void free_errand(errand *e) {
    settings_release(e->settings);
    buffer_free(&e->notice);
    free(e);
}

static errand *create_errand(alerts *a, int64_t now_ns) {
    errand *e = malloc(sizeof *e);
    if (e) *e = (errand){.alerts = a, .cancel = {.deadline_ns = NEVER_NS}, .began_ns = now_ns};
    return e;
}

/* Takes the errand. One that cannot start has failed as any attempt may. */
static void start_errand(alerts *a, errand *e) {
    assert(a->errand_count < ERRANDS_MAX);
    int cause = pthread_create(&e->thread, NULL, run_errand, e);
    if (cause == 0) {
        a->errands[a->errand_count++] = e;
        return;
    }
    error err;
    error_set(&err, ERR_IO, "cannot start a thread: %s", strerror(cause));
    note_outcome(a, e, &err, (retry_advice){0}, 0);
    free_errand(e);
}

/* Whether it goes to an address that its channel no longer has. */
static bool is_astray(const alerts *a, const errand *e) {
    const alert_channel *now = settings_channel_by_id(a->settings, e->to->id);
    return !now || !slice_equal(now->url, e->to->url);
}

static void review_errands(alerts *a) {
    for (size_t i = a->errand_count; i-- > 0;) {
        errand *e = a->errands[i];
        if (e->is_done) {
            pthread_join(e->thread, NULL); /* It has let go of the lock, which is the last thing that it does. */
            free_errand(e);
            a->errands[i] = a->errands[--a->errand_count];
        } else if (e->to && is_astray(a, e)) {
            cancel_request(&e->cancel);
        }
    }
}

static word_list busy_channels(const alerts *a, slice ids[static ERRANDS_MAX]) {
    word_list busy = {.items = ids};
    for (size_t i = 0; i < a->errand_count; i++) {
        if (a->errands[i]->to) ids[busy.count++] = a->errands[i]->to->id;
    }
    return busy;
}

/* Returns when the next may be due. An errand that ends wakes the dispatcher too. */
static int64_t start_delivery(alerts *a, word_list busy, int64_t now_ns) {
    if (busy.count == SETTINGS_CHANNELS_MAX) return NEVER_NS;
    outbox_entry *entry;
    int64_t next_ns;
    const delivery *due = outbox_next(&a->outbox, busy, now_ns, &entry, &next_ns);
    if (!due) return next_ns;
    const alert_channel *to = settings_channel_by_id(a->settings, slice_of(due->channel));
    if (!to) {
        courier_cancel_orphans(a);
        return now_ns;
    }
    errand *e = create_errand(a, now_ns);
    if (!e) return now_ns + SECOND_NS;
    e->settings = settings_retain(a->settings);
    e->to = to;
    e->notice_id = entry->id;
    buffer_printf(&e->notice, "{%.*s}", SLICE_ARGS(entry->members));
    e->superseded = due->superseded;
    outbox_supersede(&a->outbox, entry, due);
    start_errand(a, e);
    return now_ns;
}

int64_t alerts_deliver(alerts *a, int64_t now_ns) {
    mutex_lock(&a->lock);
    review_errands(a);
    slice ids[ERRANDS_MAX];
    word_list busy = busy_channels(a, ids);
    bool is_pinging = busy.count < a->errand_count;
    if (a->ping_due && !is_pinging) {
        a->ping_due = false;
        errand *ping = create_errand(a, now_ns);
        if (ping) start_errand(a, ping);
    }
    int64_t next_ns = start_delivery(a, busy, now_ns);
    mutex_unlock(&a->lock);
    return next_ns;
}

/* ---- For other threads ---- */

void courier_cancel_orphans(alerts *a) {
    bool changed = false;
    for (size_t i = 0; i < outbox_count(&a->outbox); i++) {
        outbox_entry *entry = outbox_at(&a->outbox, i);
        for (delivery *d = entry->deliveries; d < entry->deliveries + entry->delivery_count; d++) {
            if (!delivery_is_owed(d) || settings_channel_by_id(a->settings, slice_of(d->channel))) continue;
            delivery_cancel(d, "the channel has been removed");
            changed = true;
        }
    }
    if (changed) alert_journal_rewrite(&a->journal);
}

void courier_end_errands(alerts *a) {
    for (size_t i = 0; i < a->errand_count; i++) cancel_request(&a->errands[i]->cancel);
    for (size_t i = 0; i < a->errand_count; i++) {
        pthread_join(a->errands[i]->thread, NULL);
        free_errand(a->errands[i]);
    }
    a->errand_count = 0;
}
