#include "alerts/evaluation/lateness.h"

void lateness_init(lateness *l) {
    memset(l, 0, sizeof *l);
    mutex_init(&l->lock);
}

void lateness_destroy(lateness *l) { mutex_destroy(&l->lock); }

static uint64_t hash_of(project_id owner, slice service) {
    return hash_seeded(slice_head(service, LABEL_MAX_BYTES / 2), owner);
}

static void note_rows(lateness *l, const batch *rows, int64_t evaluated_ns, int64_t arrived_ns) {
    const source *noted = NULL;
    for (size_t i = 0; i < rows->count; i++) {
        int64_t time_ns = batch_time_ns(rows, i);
        if (time_ns >= evaluated_ns || time_ns < evaluated_ns - LATE_MAX_NS) continue;
        l->minutes[rows->signal][time_ns / MINUTE_NS % LATE_MINUTES] = (int32_t)(time_ns / MINUTE_NS);

        /* A long span is late, but that is no fault of its sender. */
        int64_t duration_ns = rows->signal == SIGNAL_SPANS ? span_duration_ns(&rows->records[i]) : 0;
        const source *from = rows->signal == SIGNAL_METRICS ? rows->points[i].series->source : rows->records[i].source;
        if (from == noted || duration_ns >= evaluated_ns - time_ns) continue;
        noted = from;
        uint64_t service = hash_of(rows->project, from->service);
        l->lags[service % COUNT(l->lags)] = (service_lag){service, arrived_ns, arrived_ns - time_ns - duration_ns};
    }
}

void lateness_note(lateness *l, const batch *rows, int64_t arrived_ns) {
    int64_t evaluated_ns = atomic_load(&l->evaluated_ns);
    if (rows->min_time_ns >= evaluated_ns || rows->max_time_ns < evaluated_ns - LATE_MAX_NS) return;
    mutex_lock(&l->lock);
    note_rows(l, rows, evaluated_ns, arrived_ns);
    mutex_unlock(&l->lock);
}

void lateness_take(lateness *l, int64_t evaluated_ns, late_minutes *out) {
    *out = (late_minutes){0};
    atomic_store(&l->evaluated_ns, evaluated_ns);
    int32_t newest = (int32_t)(evaluated_ns / MINUTE_NS), oldest = MAX(newest - LATE_MINUTES + 1, 1);
    mutex_lock(&l->lock);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        for (int32_t minute = oldest; minute <= newest; minute++) {
            int32_t *place = &l->minutes[signal][minute % LATE_MINUTES];
            if (*place == minute) out->minutes[signal][out->count[signal]++] = minute;
            *place = 0;
        }
    }
    mutex_unlock(&l->lock);
}

bool lateness_lags(lateness *l, project_id owner, slice service, int64_t since_ns, int64_t lag_ns) {
    uint64_t hash = hash_of(owner, service);
    mutex_lock(&l->lock);
    service_lag last = l->lags[hash % COUNT(l->lags)];
    mutex_unlock(&l->lock);
    return last.service == hash && last.arrived_ns >= since_ns && last.lag_ns > lag_ns;
}
