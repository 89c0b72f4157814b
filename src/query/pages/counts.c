#include "query/pages/counts.h"

#include "query/metrics/classic.h"
#include "query/records.h"
#include "query/service_names.h"

/* ---- Services ---- */

typedef struct {
    aggregate_sink aggregates;
    point_count_sink point_counts;
    query *query;
    signal_kind signal;
    table services; /* The service_row of each service, by its id. */
    buffer id;
} service_counts;

static bool count_rows(service_counts *c, const source *from, uint64_t rows, error *err) {
    buffer_clear(&c->id);
    service_id_write(&c->id, from);
    service_row *row = c->id.failed ? NULL : table_upsert(&c->services, buffer_slice(&c->id), NULL);
    if (!row) return query_no_memory(c->query, err);
    row->name = table_key(&c->services, row);
    row->rows[c->signal] += rows;
    return true;
}

static bool count_records(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                          error *err) {
    (void)encoded_sketch;
    return count_rows(CONTAINER_OF(self, service_counts, aggregates), group_key->source, rows->count, err);
}

static bool count_points(point_count_sink *self, const source *from, const metric *m, uint64_t points, uint64_t arrival,
                         error *err) {
    (void)m;
    (void)arrival;
    return count_rows(CONTAINER_OF(self, service_counts, point_counts), from, points, err);
}

static int by_service(const void *a, const void *b) {
    return slice_compare((*(service_row *const *)a)->name, (*(service_row *const *)b)->name);
}

static bool name_services(service_counts *c, error *err) {
    service_names names;
    service_names_init(&names, c->query);
    for (size_t i = 0; i < table_count(&c->services); i++) {
        service_row *row = table_at(&c->services, i);
        row->namespace = service_id_namespace(row->name);
        service_names_add(&names, &row->name);
    }
    return service_names_finish(&names, err);
}

static bool count_signal(service_counts *c, error *err) {
    query *q = c->query;
    scan s;
    if (!query_scan(q, c->signal, query_subject_of(c->signal), &s, err)) return false;
    switch (c->signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return engine_count_rows(q->engine, &s, &c->aggregates, err);
    case SIGNAL_METRICS: return engine_count_points(q->engine, &s, &c->point_counts, err);
    }
    UNREACHABLE();
}

static bool list_services(service_counts *c, unsigned signals, service_row **rows, size_t *count, error *err) {
    query *q = c->query;
    q->filter_is_shared = true;
    for (c->signal = 0; c->signal < SIGNAL_COUNT; c->signal++) {
        if ((signals >> c->signal & 1) && !count_signal(c, err)) return false;
    }
    if (!name_services(c, err)) return false;
    table_sort(&c->services, by_service);
    *count = table_count(&c->services);
    *rows = ARENA_ARRAY(&q->results, service_row, *count);
    if (!*rows) return query_no_memory(q, err);
    for (size_t i = 0; i < *count; i++) {
        (*rows)[i] = *(service_row *)table_at(&c->services, i);
        if (!arena_keep(&q->results, &(*rows)[i].namespace)) return query_no_memory(q, err);
    }
    return true;
}

bool query_services(query *q, unsigned signals, service_row **rows, size_t *count, error *err) {
    service_counts c = {
        .aggregates.add = count_records, .point_counts.add = count_points, .query = q, .id.account = q->memory};
    table_init(&c.services, sizeof(service_row), q->memory);
    bool ok = list_services(&c, signals, rows, count, err);
    table_free(&c.services);
    buffer_free(&c.id);
    return ok;
}

/* The newest span or log is quick to find, so only a project with neither has all its summaries read. */
bool query_has_data(query *q, bool *any, error *err) {
    query all = query_subquery(q, 0, INT64_MAX);
    all.filter = SLICE("");
    record_list newest = {0};
    service_row *services;
    size_t count = 0;
    bool ok = query_records(&all, SIGNAL_SPANS, POSITION_LAST, 1, &newest, err);
    if (ok && newest.count == 0) ok = query_records(&all, SIGNAL_LOGS, POSITION_LAST, 1, &newest, err);
    if (ok && newest.count == 0) ok = query_services(&all, QUERY_ALL_SIGNALS, &services, &count, err);
    *any = newest.count || count;
    arena_free(&all.results);
    return ok;
}

/* ---- Spans and logs over time ---- */

typedef struct {
    aggregate_sink sink;
    query *query;
    bool by_severity;
    grid grid;
    uint64_t total;
} row_counts;

static bool count_in_step(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                          error *err) {
    (void)encoded_sketch;
    row_counts *c = CONTAINER_OF(self, row_counts, sink);
    count_cell *cell =
        grid_cell(&c->grid, c->by_severity ? severity_level(group_key->severity) : 0, group_key->time_ns);
    if (!cell) return query_no_memory(c->query, err);
    cell->count += rows->count;
    c->total += rows->count;
    return true;
}

static bool chart_rows(query *q, signal_kind signal, chart *out, uint64_t *total, error *err) {
    scan rows;
    if (!query_scan(q, signal, query_subject_of(signal), &rows, err)) return false;
    rows.step_ns = q->step_ns;
    row_counts c = {.sink.add = count_in_step, .query = q, .by_severity = signal == SIGNAL_LOGS};
    grid_init(&c.grid, q, sizeof(count_cell));
    bool ok = engine_count_rows(q->engine, &rows, &c.sink, err) && grid_plot_counts(&c.grid, q, out, err);
    *total = c.total;
    grid_free(&c.grid);
    return ok;
}

bool query_log_chart(query *q, chart *out, uint64_t *total, error *err) {
    *out = (chart){.series = ARENA_ARRAY(&q->results, chart_series, SEVERITY_LEVELS), .count = SEVERITY_LEVELS};
    chart_label *labels = ARENA_ARRAY(&q->results, chart_label, SEVERITY_LEVELS);
    if (!out->series || !labels) return query_no_memory(q, err);
    for (unsigned level = 0; level < SEVERITY_LEVELS; level++) {
        labels[level] = (chart_label){SLICE("severity"), slice_of(severity_level_name(level))};
        out->series[level] = (chart_series){.labels = &labels[level], .label_count = 1};
    }
    return chart_rows(q, SIGNAL_LOGS, out, total, err);
}

bool query_span_chart(query *q, chart *out, uint64_t *total, error *err) {
    *out = (chart){.series = ARENA_NEW(&q->results, chart_series), .count = 1};
    if (!out->series) return query_no_memory(q, err);
    return chart_rows(q, SIGNAL_SPANS, out, total, err);
}

/* ---- Metrics ---- */

typedef struct {
    metric metric;
    uint64_t arrival;
} listed_metric;

typedef struct {
    point_count_sink sink;
    query *query;
    table metrics, classic_names;
} metric_list;

/* Where senders differ on a metric's description, the latest is shown. */
static bool list_metric(point_count_sink *self, const source *from, const metric *m, uint64_t points, uint64_t arrival,
                        error *err) {
    (void)points;
    metric_list *list = CONTAINER_OF(self, metric_list, sink);
    if (!classic_names_note(&list->classic_names, from, m, arrival)) return query_no_memory(list->query, err);
    if (classic_names_defers(from, m)) return true;
    hash128 id = series_metric_id(&(source){0}, m);
    listed_metric *listed = table_upsert(&list->metrics, SLICE_OF_OBJECT(id), NULL);
    if (!listed) return query_no_memory(list->query, err);
    if (arrival < listed->arrival) return true;
    listed->arrival = arrival;
    slice encoded = m->encoded;
    if (slice_equal(encoded, listed->metric.encoded)) return true;
    if (!arena_keep(&list->query->results, &encoded)) return query_no_memory(list->query, err);
    metric_init(&listed->metric, encoded);
    return true;
}

static int by_metric(const void *left, const void *right) {
    const metric *a = &(*(listed_metric *const *)left)->metric, *b = &(*(listed_metric *const *)right)->metric;
    int order = slice_compare(a->name, b->name);
    if (!order) order = strcmp(metric_type_name(a->type), metric_type_name(b->type));
    if (!order) order = slice_compare(a->unit, b->unit);
    if (!order) order = COMPARE(a->temporality, b->temporality);
    return order ? order : COMPARE(a->monotonic, b->monotonic);
}

bool query_metric_list(query *q, metric **rows, size_t *count, error *err) {
    metric_list list = {.sink.add = list_metric, .query = q};
    table_init(&list.metrics, sizeof(listed_metric), q->memory);
    classic_names_init(&list.classic_names, q->memory);
    scan points;
    bool ok = query_scan(q, SIGNAL_METRICS, FILTER_SERIES, &points, err) &&
              engine_count_points(q->engine, &points, &list.sink, err) &&
              classic_names_finish(q, &list.classic_names, &list.sink, err);
    table_free(&list.classic_names);
    table_sort(&list.metrics, by_metric);
    *count = table_count(&list.metrics);
    *rows = ok ? ARENA_ARRAY(&q->results, metric, *count) : NULL;
    for (size_t i = 0; *rows && i < *count; i++) (*rows)[i] = ((listed_metric *)table_at(&list.metrics, i))->metric;
    table_free(&list.metrics);
    if (ok && !*rows) return query_no_memory(q, err);
    return ok;
}
