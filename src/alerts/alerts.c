#include <stdlib.h>

#include "alerts/runtime/runtime.h"
#include "base/logger.h"
#include "catalog/copy.h"

/* Waking this much too late means that the machine was suspended, or its clock was set. */
#define OVERSLEPT_NS MINUTE_NS
/* Leaves room for the longest link. */
#define BASE_URL_MAX_BYTES (NOTICE_LINK_MAX_BYTES - 200)

alert_settings *alerts_settings(alerts *a) {
    mutex_lock(&a->lock);
    alert_settings *settings = settings_retain(a->settings);
    mutex_unlock(&a->lock);
    return settings;
}

void alerts_wake(alerts_worker *worker) {
    worker->has_work = true;
    pthread_cond_signal(&worker->wake);
}

static bool load_with_defaults(alerts *a, int64_t now_ns, alert_settings **out, error *err) {
    catalog *c = a->options.catalog;
    bool added;
    if (!settings_load(&a->options.config, c, now_ns, out, err)) return false;
    if (!settings_add_defaults(*out, c, &added, err)) log_error("cannot add the default rules: %s", err->message);
    if (!added) return true;
    settings_release(*out);
    return settings_load(&a->options.config, c, now_ns, out, err);
}

bool alerts_reload(alerts *a, int64_t now_ns, error *err) {
    alert_settings *settings;
    if (!load_with_defaults(a, now_ns, &settings, err)) return false;
    mutex_lock(&a->lock);
    SWAP(a->settings, settings);
    ledger_prune(a);
    courier_cancel_orphans(a);
    ledger_forget_deleted(a);
    outbox_make_all_due(&a->outbox);
    alerts_wake(&a->evaluator);
    alerts_wake(&a->courier);
    mutex_unlock(&a->lock);
    settings_release(settings);
    return true;
}

static bool open_state(alerts *a, error *err) {
    if (!ledger_open(a, err)) return false;
    if (a->journal.is_from_backup) outbox_hold_back(&a->outbox);
    outbox_restore_superseded(&a->outbox);
    return true;
}

static void warn_of_secrets(const alert_settings *s) {
    for (const alert_channel *c = s->channels; c < s->channels + s->channel_count; c++) {
        if (c->type == CHANNEL_WEBHOOK) webhook_warn_of_secret(c);
    }
}

bool alerts_open(const alerts_options *options, int64_t now_ns, alerts **out, error *err) {
    if (strlen(options->base_url) > BASE_URL_MAX_BYTES)
        return error_fail(err, ERR_INVALID, "--public-url: must be at most %d bytes", BASE_URL_MAX_BYTES);
    alerts *a = calloc(1, sizeof *a);
    if (!a) return error_no_memory(err);
    a->options = *options;
    a->options.base_url = strdup(options->base_url);
    a->ingesting_since_ns = now_ns;
    a->courier.cancel.deadline_ns = NEVER_NS;
    lateness_init(&a->late);
    mutex_init(&a->lock);
    pthread_cond_init(&a->evaluator.wake, NULL);
    pthread_cond_init(&a->courier.wake, NULL);

    catalog_lock(options->catalog);
    bool ok = open_state(a, err) && (a->options.base_url || error_no_memory(err)) && alerts_reload(a, now_ns, err);
    catalog_unlock(options->catalog);
    if (!ok) {
        alerts_close(a);
        return false;
    }
    warn_of_secrets(a->settings);
    *out = a;
    return true;
}

/* Waits, with the lock, until there is work or the wall clock reaches `due_ns`. False if the worker is to end. */
static bool await_work(alerts *a, alerts_worker *worker, int64_t due_ns) {
    int64_t deadline_ns = due_ns == NEVER_NS ? NEVER_NS : clock_steady_ns() + MAX(due_ns - clock_wall_ns(), 0);
    while (worker->runs && !worker->has_work && mutex_wait_until(&a->lock, &worker->wake, deadline_ns)) continue;
    worker->has_work = false;
    return worker->runs;
}

static bool has_rounds(const alerts *a) { return settings_have_work(a->settings) || a->options.config.heartbeat_url; }

/* When the next window will have settled. Without rounds, only old notices need a look now and then. */
static int64_t next_round_ns(const alerts *a, bool has_quotes) {
    const alerts_config *config = &a->options.config;
    int64_t now_ns = clock_wall_ns();
    if (!has_rounds(a)) return has_quotes ? now_ns + HOUR_NS : NEVER_NS;
    return now_ns - (now_ns - config->delay_ns) % config->interval_ns + config->interval_ns;
}

static void *run_evaluator(void *context) {
    alerts *a = context;
    mutex_lock(&a->lock);
    bool has_quotes = false;
    for (int64_t due_ns = NEVER_NS; await_work(a, &a->evaluator, due_ns); due_ns = next_round_ns(a, has_quotes)) {
        has_quotes = redaction_run(a);
        if (!has_rounds(a)) {
            lateness_stop(&a->late);
            continue;
        }
        int64_t now_ns = clock_wall_ns();
        if (now_ns - OVERSLEPT_NS > due_ns) a->ingesting_since_ns = now_ns;
        mutex_unlock(&a->lock);
        alerts_evaluate(a, now_ns);
        mutex_lock(&a->lock);
    }
    mutex_unlock(&a->lock);
    return NULL;
}

static void *run_courier(void *context) {
    alerts *a = context;
    mutex_lock(&a->lock);
    for (int64_t due_ns = NEVER_NS; await_work(a, &a->courier, due_ns);) {
        mutex_unlock(&a->lock);
        due_ns = alerts_deliver(a, clock_wall_ns());
        mutex_lock(&a->lock);
    }
    mutex_unlock(&a->lock);
    return NULL;
}

static bool start_worker(alerts *a, alerts_worker *worker, void *(*body)(void *), const char *name, error *err) {
    mutex_lock(&a->lock);
    int cause = pthread_create(&worker->thread, NULL, body, a);
    worker->runs = cause == 0;
    mutex_unlock(&a->lock);
    if (cause) return error_fail(err, ERR_IO, "cannot start the thread for alerts: %s", strerror(cause));
    pthread_setname_np(worker->thread, name);
    return true;
}

static void stop_worker(alerts *a, alerts_worker *worker) {
    mutex_lock(&a->lock);
    bool ran = worker->runs;
    worker->runs = false;
    alerts_wake(worker);
    mutex_unlock(&a->lock);
    cancel_request(&worker->cancel);
    if (ran) pthread_join(worker->thread, NULL);
}

static void on_projects(void *context, const project *all, size_t count) {
    (void)all, (void)count;
    error err;
    if (!alerts_reload(context, clock_wall_ns(), &err)) log_error("cannot load the alerts' settings: %s", err.message);
}

bool alerts_start(alerts *a, error *err) {
    projects_watch(a->options.catalog, on_projects, a);
    return start_worker(a, &a->evaluator, run_evaluator, "alerts", err) &&
           start_worker(a, &a->courier, run_courier, "courier", err);
}

void alerts_close(alerts *a) {
    if (!a) return;
    stop_worker(a, &a->evaluator);
    stop_worker(a, &a->courier);
    courier_end_errands(a);
    ledger_close(a);
    settings_release(a->settings);
    health_free(&a->health);
    lateness_destroy(&a->late);
    pthread_cond_destroy(&a->evaluator.wake);
    pthread_cond_destroy(&a->courier.wake);
    mutex_destroy(&a->lock);
    free((char *)a->options.base_url);
    free(a);
}

bool alerts_copy(alerts *a, arena *memory, buffer *files, error *err) {
    buffer lines = {0};
    mutex_lock(&a->lock);
    if (ledger_count(a) > 0 || outbox_count(&a->outbox) > 0) alert_journal_copy(&a->journal, &lines);
    mutex_unlock(&a->lock);
    catalog_file file = {.name = ALERT_JOURNAL_PATH, .contents = buffer_slice(&lines)};
    bool ok = buffer_ok(&lines, err);
    if (ok && lines.len) ok = (arena_keep(memory, &file.contents) && BUFFER_PUSH(files, file)) || error_no_memory(err);
    buffer_free(&lines);
    return ok;
}

void alerts_note_rows(alerts *a, const batch *rows, int64_t arrived_ns) { lateness_note(&a->late, rows, arrived_ns); }
