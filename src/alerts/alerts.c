#include "alerts/alerts.h"

#include <stdlib.h>

#include "alerts/runtime/runtime.h"
#include "alerts/state/journal.h"
#include "base/logger.h"
#include "catalog/copy.h"

/* This leaves space in a link for the longest path. */
#define BASE_URL_MAX_BYTES (NOTICE_LINK_MAX_BYTES - 200)

bool alerts_config_check(const alerts_config *config, error *err) {
    if (config->heartbeat_url) {
        if (!outgoing_can_send(err) || !outgoing_check_url(config->heartbeat_url, false, NULL, err))
            return error_wrap(err, "--heartbeat-url");
    }
    if (config->interval_ns < 10 * MILLISECOND_NS || config->interval_ns > HOUR_NS)
        return error_fail(err, ERR_INVALID, "--alert-interval: must be from 10ms to 1h");
    if (config->delay_ns > HOUR_NS) return error_fail(err, ERR_INVALID, "--alert-delay: must be at most 1h");
    alert_settings *loaded;
    if (!settings_load(config, NULL, 0, &loaded, err)) return false;
    settings_release(loaded);
    return true;
}

static void warn_of_secrets(alerts *a) {
    alert_settings *s = alert_store_retain_settings(a->store);
    for (const alert_channel *c = s->channels; c < s->channels + s->channel_count; c++) {
        if (c->type == CHANNEL_WEBHOOK) webhook_warn_of_secret(c);
    }
    settings_release(s);
}

static bool open_parts(alerts *a, int64_t now_ns, error *err) {
    if (!a->options.base_url) return error_no_memory(err);
    if (!alert_store_open(&a->options, &a->store, err)) return false;
    a->dispatcher = dispatcher_create(&a->options, a->store);
    if (!a->dispatcher) return error_no_memory(err);
    a->evaluator = evaluator_create(&a->options, a->store, a->dispatcher, now_ns);
    if (!a->evaluator) return error_no_memory(err);
    return alerts_reload(a, now_ns, err);
}

bool alerts_open(const alerts_options *options, int64_t now_ns, alerts **out, error *err) {
    if (strlen(options->base_url) > BASE_URL_MAX_BYTES)
        return error_fail(err, ERR_INVALID, "--public-url: must be at most %d bytes", BASE_URL_MAX_BYTES);
    alerts *a = calloc(1, sizeof *a);
    if (!a) return error_no_memory(err);
    a->options = *options;
    a->options.base_url = strdup(options->base_url);

    catalog_lock(options->catalog);
    bool ok = open_parts(a, now_ns, err);
    catalog_unlock(options->catalog);
    if (!ok) {
        alerts_close(a);
        return false;
    }
    warn_of_secrets(a);
    *out = a;
    return true;
}

static void on_projects(void *context, const project *all, size_t count) {
    (void)all;
    (void)count;
    error err;
    if (!alerts_reload(context, clock_wall_ns(), &err)) log_error("cannot load the alerts' settings: %s", err.message);
}

bool alerts_start(alerts *a, error *err) {
    projects_watch(a->options.catalog, on_projects, a);
    return evaluator_start(a->evaluator, err) && dispatcher_start(a->dispatcher, err);
}

void alerts_close(alerts *a) {
    if (!a) return;
    evaluator_destroy(a->evaluator);
    dispatcher_destroy(a->dispatcher);
    alert_store_close(a->store);
    free((char *)a->options.base_url);
    free(a);
}

bool alerts_copy(alerts *a, arena *memory, buffer *files, error *err) {
    buffer lines = {0};
    alert_store_lock(a->store);
    alert_store_copy(a->store, &lines);
    alert_store_unlock(a->store);
    bool ok = buffer_ok(&lines, err);
    if (ok && lines.len) {
        catalog_file file = {.name = ALERT_JOURNAL_PATH, .contents = buffer_slice(&lines)};
        if (!arena_keep(memory, &file.contents) || !BUFFER_PUSH(files, file)) ok = error_no_memory(err);
    }
    buffer_free(&lines);
    return ok;
}

void alerts_note_rows(alerts *a, const batch *rows, int64_t arrived_ns) {
    lateness_note(evaluator_lateness(a->evaluator), rows, arrived_ns);
}
