#include "query/pages/presence.h"

#include <assert.h>

#include "query/service_names.h"

typedef struct {
    aggregate_sink aggregates;
    point_count_sink census;
    query *query;
    int64_t census_ns; /* The start of the step whose census is being taken. */
    table services;    /* Of service_presence, by id. */
    buffer id;
} presence_scan;

static bool note(presence_scan *p, const source *from, int64_t time_ns, error *err) {
    const query *q = p->query;
    if (time_ns < q->from_ns || time_ns >= q->to_ns) return true;
    buffer_clear(&p->id);
    service_id_write(&p->id, from);
    service_presence *row = p->id.failed ? NULL : table_upsert(&p->services, buffer_slice(&p->id), NULL);
    if (!row) return query_no_memory(q, err);
    row->service = table_key(&p->services, row);
    row->in_step[(time_ns - q->from_ns) / q->step_ns] = true;
    return true;
}

static bool note_aggregate(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                           error *err) {
    (void)rows, (void)encoded_sketch;
    return note(CONTAINER_OF(self, presence_scan, aggregates), group_key->source, group_key->time_ns, err);
}

static bool note_metric(point_count_sink *self, const source *from, const metric *m, uint64_t points, uint64_t arrival,
                        error *err) {
    (void)m, (void)points, (void)arrival;
    presence_scan *p = CONTAINER_OF(self, presence_scan, census);
    return note(p, from, p->census_ns, err);
}

static bool take_censuses(presence_scan *p, scan points, error *err) {
    const query *q = p->query;
    for (p->census_ns = q->from_ns; p->census_ns < q->to_ns; p->census_ns += q->step_ns) {
        points.from_ns = p->census_ns;
        points.to_ns = p->census_ns + q->step_ns;
        if (!engine_count_points(q->engine, &points, &p->census, err)) return false;
    }
    return true;
}

static bool scan_signal(presence_scan *p, signal_kind signal, error *err) {
    query *q = p->query;
    scan rows;
    if (!query_scan(q, signal, query_subject_of(signal), &rows, err)) return false;
    if (signal == SIGNAL_METRICS && !engine_counts_points_by_step(q->engine)) return take_censuses(p, rows, err);
    rows.step_ns = q->step_ns;
    if (signal == SIGNAL_METRICS) return engine_count_points_by_step(q->engine, &rows, &p->aggregates, err);
    return engine_count_rows(q->engine, &rows, &p->aggregates, err);
}

static bool list_services(presence_scan *p, unsigned signals, service_presence **rows, size_t *count, error *err) {
    query *q = p->query;
    q->filter_is_shared = true;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if ((signals >> signal & 1) && !scan_signal(p, signal, err)) return false;
    }
    *count = table_count(&p->services);
    *rows = ARENA_ARRAY(&q->results, service_presence, *count);
    if (!*rows) return query_no_memory(q, err);
    for (size_t i = 0; i < *count; i++) {
        (*rows)[i] = *(service_presence *)table_at(&p->services, i);
        if (!arena_keep(&q->results, &(*rows)[i].service)) return query_no_memory(q, err);
    }
    return true;
}

bool query_presence(query *q, unsigned signals, service_presence **rows, size_t *count, error *err) {
    assert(q->from_ns % q->step_ns == 0 && q->to_ns % q->step_ns == 0);
    assert((q->to_ns - q->from_ns) / q->step_ns <= PRESENCE_STEPS_MAX);
    presence_scan p = {
        .aggregates.add = note_aggregate, .census.add = note_metric, .query = q, .id.account = q->memory};
    table_init(&p.services, sizeof(service_presence), q->memory);
    bool ok = list_services(&p, signals, rows, count, err);
    table_free(&p.services);
    buffer_free(&p.id);
    return ok;
}
