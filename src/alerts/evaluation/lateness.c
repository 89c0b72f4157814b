#include "alerts/evaluation/lateness.h"

#include <stdlib.h>

#include "base/mutex.h"

_Static_assert(LATE_MINUTES > LATE_MAX_NS / MINUTE_NS + 1, "no two minutes may share a slot");

typedef struct {
    uint64_t service; /* A hash of the service and its project. */
    int64_t arrived_ns, lag_ns;
} service_lag;

struct lateness {
    _Atomic int64_t evaluated_ns;                /* It is 0 while there are no rules. */
    mutex lock;                                  /* Guards the members below. */
    int32_t minutes[SIGNAL_COUNT][LATE_MINUTES]; /* A minute is at its number modulo LATE_MINUTES. 0 is none. */
    service_lag lags[512];                       /* The latest lag of each service, at its hash. */
};

lateness *lateness_create(void) {
    lateness *l = calloc(1, sizeof *l);
    if (l) mutex_init(&l->lock);
    return l;
}

void lateness_destroy(lateness *l) {
    if (!l) return;
    mutex_destroy(&l->lock);
    free(l);
}

void lateness_stop(lateness *l) { atomic_store(&l->evaluated_ns, 0); }

/* Gives who sent a row, and how long it lasted. */
static const source *source_of_row(const batch *rows, size_t index, int64_t *duration_ns) {
    *duration_ns = 0;
    switch (rows->signal) {
    case SIGNAL_SPANS: *duration_ns = span_duration_ns(&rows->records[index]); return rows->records[index].source;
    case SIGNAL_LOGS: return rows->records[index].source;
    case SIGNAL_METRICS: return rows->points[index].series->source;
    }
    UNREACHABLE();
}

static uint64_t hash_of(project_id owner, slice service) {
    return hash_seeded(slice_head(service, LABEL_MAX_BYTES / 2), owner);
}

static void note_rows(lateness *l, const batch *rows, int64_t evaluated_ns, int64_t arrived_ns) {
    assert(mutex_is_held(&l->lock));
    const source *noted = NULL;
    for (size_t i = 0; i < rows->count; i++) {
        int64_t time_ns = batch_time_ns(rows, i);
        if (time_ns >= evaluated_ns || time_ns < evaluated_ns - LATE_MAX_NS) continue;
        l->minutes[rows->signal][time_ns / MINUTE_NS % LATE_MINUTES] = (int32_t)(time_ns / MINUTE_NS);

        /* A long span is late, but that is no fault of its sender. */
        int64_t duration_ns;
        const source *from = source_of_row(rows, i, &duration_ns);
        if (from == noted || duration_ns >= evaluated_ns - time_ns) continue;
        noted = from;
        uint64_t service = hash_of(rows->project, from->service);
        l->lags[service % COUNT(l->lags)] =
            (service_lag){.service = service, .arrived_ns = arrived_ns, .lag_ns = arrived_ns - time_ns - duration_ns};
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
    int32_t newest = (int32_t)(evaluated_ns / MINUTE_NS);
    int32_t oldest = MAX(newest - LATE_MINUTES + 1, 1);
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
