#include "query/pages/presence.h"

#include "query/service_names.h"

typedef struct {
    aggregate_sink aggregates;
    point_count_sink point_counts;
    query *query;
    int64_t step_start_ns; /* The start of the step whose points are being counted. */
    table services;        /* The service_presence of each service, by its id. */
    buffer id;
} presence_scan;

static bool mark_present(presence_scan *p, const source *from, int64_t time_ns, error *err) {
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

static bool add_aggregate(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                          error *err) {
    (void)rows;
    (void)encoded_sketch;
    return mark_present(CONTAINER_OF(self, presence_scan, aggregates), group_key->source, group_key->time_ns, err);
}

static bool add_point_count(point_count_sink *self, const source *from, const metric *m, uint64_t points,
                            uint64_t arrival, error *err) {
    (void)m;
    (void)points;
    (void)arrival;
    presence_scan *p = CONTAINER_OF(self, presence_scan, point_counts);
    return mark_present(p, from, p->step_start_ns, err);
}

static bool count_points_in_each_step(presence_scan *p, scan points, error *err) {
    const query *q = p->query;
    for (p->step_start_ns = q->from_ns; p->step_start_ns < q->to_ns; p->step_start_ns += q->step_ns) {
        points.from_ns = p->step_start_ns;
        points.to_ns = p->step_start_ns + q->step_ns;
        if (!engine_count_points(q->engine, &points, &p->point_counts, err)) return false;
    }
    return true;
}

static bool scan_signal(presence_scan *p, signal_kind signal, error *err) {
    query *q = p->query;
    scan rows;
    if (!query_scan(q, signal, query_subject_of(signal), &rows, err)) return false;
    switch (signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: rows.step_ns = q->step_ns; return engine_count_rows(q->engine, &rows, &p->aggregates, err);
    case SIGNAL_METRICS:
        if (!engine_counts_points_by_step(q->engine)) return count_points_in_each_step(p, rows, err);
        rows.step_ns = q->step_ns;
        return engine_count_points_by_step(q->engine, &rows, &p->aggregates, err);
    }
    UNREACHABLE();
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
        .aggregates.add = add_aggregate, .point_counts.add = add_point_count, .query = q, .id.account = q->memory};
    table_init(&p.services, sizeof(service_presence), q->memory);
    bool ok = list_services(&p, signals, rows, count, err);
    table_free(&p.services);
    buffer_free(&p.id);
    return ok;
}
