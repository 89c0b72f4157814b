#include "target/meter.h"

#include <poll.h>

#include "harness/interrupt.h"
#include "target/process.h"

#define WATCH_POLL_MS 10
/* A server has cleaned up once it uses less than a tenth of a core for one pause, or after this many pauses. */
#define SETTLE_PAUSE_NS (5 * MILLISECOND_NS)
#define SETTLE_PAUSES_MAX 200

/* A process takes its peak with it when it ends, so this keeps reading the peak for as long as there is one. It keeps
 * the last reading and not the greatest, because a child shows its parent's peak until it has loaded its own program.
 */
static void *watch_child(void *context) {
    meter *m = context;
    for (pid_t watched = 0; !atomic_load(&m->stopping); poll(NULL, 0, WATCH_POLL_MS)) {
        if (!watched) watched = process_find_child(target_pid(m->target));
        process_usage usage;
        error ended;
        if (watched && process_measure(watched, &usage, &ended) && !isnan(usage.peak_bytes)) {
            m->child_peak_bytes = usage.peak_bytes;
        } else {
            watched = 0;
        }
    }
    return NULL;
}

/* Reads the totals since the server started. */
static bool read_totals(const meter *m, meter_reading *totals, error *err) {
    *totals = METER_UNKNOWN;
    pid_t pid = target_pid(m->target);
    if (!pid) {
        target_usage reported;
        if (!target_measure(m->target, &reported, err)) return false;
        if (!m->watches_children) totals->cpu_seconds = reported.cpu_seconds;
        return true;
    }
    process_usage usage;
    if (!process_measure(pid, &usage, err)) return false;
    totals->cpu_seconds = usage.cpu_seconds;
    if (target_is_ours(m->target)) totals->peak_bytes = usage.peak_bytes;
    if (m->watches_children) {
        totals->cpu_seconds += process_children_cpu_seconds(pid);
    } else {
        totals->read_bytes = process_read_bytes(pid);
    }
    return true;
}

bool meter_start(meter *m, target *t, bool watches_children, error *err) {
    *m = (meter){.target = t, .watches_children = watches_children, .child_peak_bytes = NAN};
    if (!read_totals(m, &m->start, err)) return false;
    if (target_is_ours(t) && !process_reset_peak(target_pid(t))) m->start.peak_bytes = NAN;
    if (!watches_children || !target_pid(t)) return true;
    if (pthread_create(&m->watcher, NULL, watch_child, m) == 0) return true;
    return error_fail(err, ERR_LIMIT, "cannot start a thread");
}

bool meter_stop(meter *m, meter_reading *used, error *err) {
    atomic_store(&m->stopping, true);
    if (m->watches_children && target_pid(m->target)) pthread_join(m->watcher, NULL);
    meter_reading end;
    if (!read_totals(m, &end, err)) return false;
    for (int pauses = 0; target_pid(m->target) && pauses < SETTLE_PAUSES_MAX; pauses++) {
        double before = end.cpu_seconds;
        if (!interrupt_sleep(SETTLE_PAUSE_NS, err) || !read_totals(m, &end, err)) return false;
        if ((end.cpu_seconds - before) * SECOND_NS < (double)SETTLE_PAUSE_NS / 10) break;
    }
    *used = (meter_reading){
        .cpu_seconds = end.cpu_seconds - m->start.cpu_seconds,
        .peak_bytes = isnan(m->start.peak_bytes) ? NAN : end.peak_bytes,
        .child_peak_bytes = m->child_peak_bytes,
        .read_bytes = end.read_bytes - m->start.read_bytes,
    };
    return true;
}
