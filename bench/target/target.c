#include "target/target.h"

#include <jansson.h>
#include <math.h>
#include <signal.h>

#include "harness/folder.h"
#include "harness/interrupt.h"
#include "results/results.h"
#include "target/process.h"

#define HEALTH_TIMEOUT_NS MINUTE_NS
#define IDLE_WAIT_MAX_NS HOUR_NS
#define IDLE_POLL_NS (50 * MILLISECOND_NS)
/* A Pintail is idle once this many polls in a row find no background work and no change in its size. */
#define IDLE_STABLE_POLLS 4
/* Another kind of server counts as done once it uses less than this share of a core, or after a while. */
#define QUIET_SHARE 0.05
#define QUIET_MAX_NS MINUTE_NS

/* Fetches the deep health check. `*health` is NULL if the server has no such route, which is an error only for a server
 * that is known to be a Pintail. */
static bool get_health(target *t, json_t **health, error *err) {
    target_reply reply;
    if (!target_client_get(t->client, "/api/health/deep", HEALTH_TIMEOUT_NS, &reply, err)) return false;
    *health = reply.body.len ? json_loadb(reply.body.ptr, reply.body.len, 0, NULL) : NULL;
    if (json_is_string(json_object_get(*health, "engine")) && json_object_get(*health, "digesting")) return true;
    json_decref(*health);
    *health = NULL;
    if (!t->is_pintail) return true;
    (void)target_reply_fail(&reply, err);
    return error_wrap(err, "the deep health check");
}

static bool connect_to(target *t, error *err) {
    target_client_close(t->client);
    t->client = NULL;
    json_t *health;
    if (!target_client_open(t->url, options_headers(t->options), COMPRESS_NONE, &t->client, err) ||
        !get_health(t, &health, err)) {
        return false;
    }
    t->is_pintail = health != NULL;
    const char *name = health ? json_string_value(json_object_get(health, "engine")) : "other";
    snprintf(t->engine, sizeof t->engine, "%s", name);
    snprintf(t->label, sizeof t->label, "%s%s", t->options->label ? t->options->label : name,
             t->options->grpc && !t->options->label ? " by gRPC" : "");
    json_decref(health);
    return true;
}

static bool make_data_dir(target *t, error *err) {
    const char *given = t->options->data;
    if (!given) return folder_make_temporary(&t->data_dir, err);
    snprintf(t->data_dir.text, sizeof t->data_dir.text, "%s", given);
    if (strlen(given) <= FS_DIR_MAX) return true;
    return error_fail(err, ERR_LIMIT, "the path of --data is too long");
}

bool target_open(target *t, const options *o, error *err) {
    *t = (target){.options = o, .url = o->url ? o->url : t->child.url, .is_pintail = !o->url};
    t->grpc_address = o->url ? o->grpc_address : t->child.grpc_address;
    if (target_is_ours(t)) {
        if (!make_data_dir(t, err) || !child_start(&t->child, o, t->data_dir.text, err)) return false;
    }
    return connect_to(t, err);
}

bool target_close(target *t, bool ok, error *err) {
    target_client_close(t->client);
    error stopping;
    if (!child_stop(&t->child, &stopping)) {
        if (ok) {
            *err = stopping;
        } else {
            error_prefix(err, "%s", stopping.message);
        }
        ok = false;
    }
    if (!t->options->data) folder_remove(&t->data_dir);
    return ok;
}

bool target_restart(target *t, bool cold, error *err) {
    assert(target_is_ours(t));
    if (!child_stop(&t->child, err)) return false;
    if (cold) folder_evict(&t->data_dir);
    t->start_time_seconds = 0;
    return child_start(&t->child, t->options, t->data_dir.text, err) && connect_to(t, err);
}

static bool measure_process(pid_t pid, target_usage *usage, error *err) {
    process_usage used;
    if (!process_measure(pid, &used, err)) return false;
    usage->cpu_seconds = used.cpu_seconds;
    usage->memory_bytes = used.resident_bytes;
    usage->peak_memory_bytes = used.peak_bytes;
    return true;
}

static double count_restarts(target *t, double start_time_seconds) {
    if (isnan(start_time_seconds)) return NAN;
    t->restarts += t->start_time_seconds > 0 && t->start_time_seconds != start_time_seconds;
    t->start_time_seconds = start_time_seconds;
    return t->restarts;
}

bool target_measure(target *t, target_usage *usage, error *err) {
    json_t *health = NULL;
    if (!child_check(&t->child, err)) return false;
    if (t->is_pintail && !get_health(t, &health, err)) return false;
    *usage = (target_usage){
        .unsealed_rows = results_get(health, "unsealed_rows"),
        .segments = results_get(health, "segments"),
        .disk_bytes = results_get(health, "db_bytes") + results_get(health, "wal_bytes"),
        .cpu_seconds = results_get(health, "cpu_seconds"),
        .memory_bytes = results_get(health, "memory_bytes"),
        .peak_memory_bytes = results_get(health, "peak_memory_bytes"),
        .restarts = count_restarts(t, results_get(health, "start_time_seconds")),
        .digesting = json_is_true(json_object_get(health, "digesting")),
    };
    for (signal_kind s = 0; s < SIGNAL_COUNT; s++) {
        usage->rows[s] = results_get(json_object_get(health, "rows"), signal_name(s));
    }
    json_decref(health);
    if (!target_pid(t)) return true;
    return measure_process(target_pid(t), usage, err);
}

static bool wait_until_quiet(target *t, target_usage *usage, int64_t *waited_ns, error *err) {
    for (; t->options->pid && *waited_ns < QUIET_MAX_NS; *waited_ns += SECOND_NS) {
        double before = usage->cpu_seconds;
        if (!interrupt_sleep(SECOND_NS, err) || !target_measure(t, usage, err)) return false;
        if (usage->cpu_seconds - before < QUIET_SHARE) break;
    }
    return true;
}

bool target_wait_until_idle(target *t, target_usage *usage, int64_t *waited_ns, error *err) {
    int64_t start_ns = clock_steady_ns();
    *waited_ns = 0;
    if (t->child.pid) kill(t->child.pid, SIGUSR1); /* This tells it to seal. */
    if (!target_measure(t, usage, err)) return false;
    if (!t->is_pintail) return wait_until_quiet(t, usage, waited_ns, err);
    int stable_polls = 0;
    while (stable_polls < IDLE_STABLE_POLLS) {
        double disk_bytes = usage->disk_bytes;
        if (!interrupt_sleep(IDLE_POLL_NS, err) || !target_measure(t, usage, err)) return false;
        bool sealing = target_is_ours(t) && usage->unsealed_rows > 0;
        if (!usage->digesting && !sealing && !islessgreater(usage->disk_bytes, disk_bytes)) {
            stable_polls++;
            continue;
        }
        stable_polls = 0;
        *waited_ns = clock_steady_ns() - start_ns;
        if (*waited_ns > IDLE_WAIT_MAX_NS)
            return error_fail(err, ERR_TIMEOUT, "the server is still digesting after an hour");
    }
    return true;
}

bool target_check_disk_space(const target *t, double bytes, error *err) {
    if (!target_is_ours(t)) return true;
    return folder_check_disk_space(&t->data_dir, bytes, err);
}
