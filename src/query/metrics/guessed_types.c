#include "query/metrics/guessed_types.h"

#include "base/table.h"
#include "codec/prometheus/naming.h"
#include "model/classic.h"
#include "query/metrics/neighbours.h"

/* At most this many series are examined to tell how the samples of a name move. */
#define SERIES_WATCHED_MAX 200
/* To count as a counter, a name must show RISES_MIN rises, and RISES_PER_RESET more for each reset. */
#define RISES_MIN 2
#define RISES_PER_RESET 10

const metric GUESSED_COUNTER = {.type = METRIC_SUM, .temporality = TEMPORALITY_CUMULATIVE, .monotonic = true};
const metric GUESSED_GAUGE = {.type = METRIC_GAUGE};

bool guessed_type_applies(const series *s) {
    return metric_is_number(s->metric) && (classic_is_source(s->source) || classic_is_untyped(s->metric));
}

void stored_types_note(stored_types *seen, const metric *m) {
    seen->counter |= m->type == METRIC_SUM;
    seen->gauge |= m->type == METRIC_GAUGE;
    seen->declared_gauge |= m->type == METRIC_GAUGE && !classic_is_untyped(m);
}

family_type guessed_type(const query *q, slice name, stored_types seen) {
    family_type known = naming_known_type(q->families, q->project, name);
    if (known != FAMILY_UNKNOWN) return known;
    /* If the name is stored with both types, the one that the name does not suggest cannot be a guess. */
    if (seen.counter && seen.gauge) return naming_suggests_counter(name) ? FAMILY_GAUGE : FAMILY_COUNTER;
    if (seen.counter) return FAMILY_COUNTER;
    return seen.declared_gauge ? FAMILY_GAUGE : FAMILY_UNKNOWN;
}

/* ---- How samples move ---- */

typedef struct {
    int64_t time_ns;
    double value;
} sample;

typedef struct {
    downsample_sink sink;
    query *query;
    table latest; /* The sample that was given last, by series id. */
    uint64_t rises, resets;
    bool is_gauge; /* It has done what no counter does. */
} watch;

static bool open_watched(downsample_sink *self, const series *s, void **handle, error *err) {
    watch *w = CONTAINER_OF(self, watch, sink);
    *handle = table_find(&w->latest, SLICE_OF_OBJECT(s->id));
    if (*handle || table_count(&w->latest) == SERIES_WATCHED_MAX || !guessed_type_applies(s)) return true;
    *handle = table_upsert(&w->latest, SLICE_OF_OBJECT(s->id), NULL);
    if (!*handle) return query_no_memory(w->query, err);
    return true;
}

/* Compares each sample with the one that was given before it. They mostly come in order of time, but any two show a
 * rise or a fall. */
static bool watch_sample(downsample_sink *self, void *handle, const downsample *d, uint64_t arrival, error *err) {
    (void)arrival;
    (void)err;
    watch *w = CONTAINER_OF(self, watch, sink);
    sample *latest = handle, next = {d->first.time_ns, point_number(&d->first)};
    w->is_gauge |= next.value < 0;
    if (latest->time_ns && latest->time_ns != next.time_ns) {
        bool is_later = next.time_ns > latest->time_ns;
        double before = is_later ? latest->value : next.value, after = is_later ? next.value : latest->value;
        w->rises += after > before;
        w->resets += after < before;
        w->is_gauge |= after < before && after > before / 2;
    }
    *latest = next;
    return true;
}

bool guessed_type_moves_as_counter(query *q, const scan *points, slice name, int64_t last_ns, bool *out, error *err) {
    *out = false;
    if (naming_suggests_gauge(name)) return true;
    watch w = {.sink = {.name = name, .wants_points = true, .open = open_watched, .add = watch_sample}, .query = q};
    table_init(&w.latest, sizeof(sample), q->memory);
    bool ok = neighbours_scan(q, points, last_ns - HOUR_NS, time_plus(last_ns, 1), &w.sink, err);
    table_free(&w.latest);
    *out = !w.is_gauge && w.rises >= RISES_MIN + RISES_PER_RESET * w.resets;
    return ok;
}
