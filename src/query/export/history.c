/* Pages come from the same scans that answer queries, so they hold what answers show, on any engine. */
#include "query/export/history.h"

#include "store/summary/history_writer.h"

/* ---- The names of metrics ---- */

typedef struct {
    point_count_sink sink;
    table names;
} name_list;

static bool add_name(point_count_sink *self, const source *from, const metric *m, uint64_t points, uint64_t arrival,
                     error *err) {
    (void)from;
    (void)points;
    (void)arrival;
    table *names = &CONTAINER_OF(self, name_list, sink)->names;
    if (!table_upsert(names, m->name, NULL)) return account_fail(names->memory.account, err);
    return true;
}

/* Scans the downsamples of all metrics, one name after another. */
static bool scan_every_name(engine *e, const scan *s, downsample_sink *sink, error *err) {
    name_list list = {.sink.add = add_name};
    table_init(&list.names, 0, s->memory);
    bool ok = engine_count_points(e, s, &list.sink, err);
    for (size_t i = 0; ok && i < table_count(&list.names); i++) {
        sink->name = table_key(&list.names, table_at(&list.names, i));
        ok = engine_scan_downsamples(e, s, sink, err);
    }
    table_free(&list.names);
    return ok;
}

/* ---- Days ---- */

typedef struct {
    aggregate_sink aggregates;
    exception_sink reports;
    downsample_sink downsamples;
    table days; /* The history_day_count of each day, by its start. */
} day_counter;

static bool count_in_day(day_counter *c, int64_t time_ns, uint64_t rows, error *err) {
    int64_t from_ns = time_ns - time_ns % DAY_NS;
    history_day_count *day = table_upsert(&c->days, SLICE_OF_OBJECT(from_ns), NULL);
    if (!day) return account_fail(c->days.memory.account, err);
    day->from_ns = from_ns;
    day->rows += rows;
    return true;
}

static bool count_aggregate(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                            error *err) {
    (void)encoded_sketch;
    return count_in_day(CONTAINER_OF(self, day_counter, aggregates), group_key->time_ns, rows->count, err);
}

static bool count_report(exception_sink *self, const exception *report, error *err) {
    return count_in_day(CONTAINER_OF(self, day_counter, reports), report->time_ns, 0, err);
}

static bool open_any_series(downsample_sink *self, const series *s, void **handle, error *err) {
    (void)s;
    (void)err;
    *handle = self;
    return true;
}

static bool count_downsample(downsample_sink *self, void *handle, const downsample *d, uint64_t arrival, error *err) {
    (void)handle;
    (void)arrival;
    return count_in_day(CONTAINER_OF(self, day_counter, downsamples), d->first.time_ns, d->points, err);
}

static int by_day(const void *a, const void *b) {
    return COMPARE((*(history_day_count *const *)a)->from_ns, (*(history_day_count *const *)b)->from_ns);
}

static bool count_days(query *q, signal_kind signal, day_counter *c, error *err) {
    engine *e = q->engine;
    scan s;
    if (!query_scan(q, signal, query_subject_of(signal), &s, err)) return false;
    s.step_ns = DAY_NS;
    switch (signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS:
        return engine_count_rows(e, &s, &c->aggregates, err) && query_scan(q, signal, FILTER_EXCEPTIONS, &s, err) &&
               engine_scan_exceptions(e, &s, REPORTS_AS_STORED, &c->reports, err);
    case SIGNAL_METRICS: return scan_every_name(e, &s, &c->downsamples, err);
    }
    UNREACHABLE();
}

bool query_history_days(query *q, signal_kind signal, buffer *days, error *err) {
    day_counter c = {.aggregates.add = count_aggregate,
                     .reports.add = count_report,
                     .downsamples = {.open = open_any_series, .add = count_downsample}};
    table_init(&c.days, sizeof(history_day_count), q->memory);
    bool ok = true;
    if (q->from_ns < q->to_ns) ok = count_days(q, signal, &c, err) && query_check_fresh(q, err);
    table_sort(&c.days, by_day);
    for (size_t i = 0; i < table_count(&c.days); i++) BUFFER_PUSH(days, *(history_day_count *)table_at(&c.days, i));
    table_free(&c.days);
    return ok && buffer_ok(days, err);
}

/* ---- Pages ---- */

typedef struct {
    summary_key_sink keys;
    aggregate_sink aggregates;
    exception_sink reports;
    downsample_sink downsamples;
    history_writer writer;
    history_share share;
    size_t max_bytes;
    buffer cell_key;
    table marked;   /* The set of stale markers so far, since one may be given twice. */
    table opened;   /* A copy of each series that is in the share, by id. */
    span_role role; /* The role whose spans are being scanned. */
} page_builder;

static bool is_in_share(const page_builder *b, slice identity) {
    return hash_bytes(identity) % b->share.count == b->share.number;
}

/* Groups that differ only in their names belong in one share, so that those whose names one server has folded into
 * SCAN_OTHER can be compared with those of a server that has not. But they may be too much for one page, so names do
 * divide them once there are more shares than this. */
#define SHARES_WITHOUT_NAMES 64

static bool is_cell_in_share(page_builder *b, const record *group_key) {
    signal_kind signal = b->writer.signal;
    uint64_t without_names = hash_bytes(history_folded_cell_key(&b->cell_key, signal, group_key, FOLDS_BOTH));
    uint64_t with_names = hash_bytes(history_cell_key(&b->cell_key, signal, group_key));
    uint64_t hash = with_names * SHARES_WITHOUT_NAMES + without_names % SHARES_WITHOUT_NAMES;
    return hash % b->share.count == b->share.number;
}

static bool check_size(const page_builder *b, error *err) {
    if (b->writer.failed || b->cell_key.failed) return account_fail(b->cell_key.account, err);
    if (history_writer_bytes(&b->writer) > b->max_bytes)
        return error_fail(err, ERR_LIMIT, "that is too much history for one page; ask for it in more shares");
    return true;
}

static bool add_key(summary_key_sink *self, slice key, error *err) {
    page_builder *b = CONTAINER_OF(self, page_builder, keys);
    history_add_key(&b->writer, key);
    return check_size(b, err);
}

static bool add_aggregate(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                          error *err) {
    page_builder *b = CONTAINER_OF(self, page_builder, aggregates);
    signal_kind signal = b->writer.signal;
    bool is_entry = signal == SIGNAL_SPANS && group_key->entry;
    if (is_entry && b->role == ROLE_NONE) return true; /* The scan of its role has its durations too. */
    if (!is_cell_in_share(b, group_key)) return true;
    for (size_t i = 0; i < group_key->attribute_count; i++)
        history_add_key(&b->writer, group_key->attributes[i]->key->name);
    aggregate counted = {.count = rows->count, .weight = rows->count};
    history_add_aggregate(&b->writer, group_key, is_entry ? rows : &counted, encoded_sketch);
    return check_size(b, err);
}

/* A report's share goes by what it has in either version of the fingerprint. */
static bool add_report(exception_sink *self, const exception *report, error *err) {
    static const char *const own_keys[] = {"exception.type", "exception.message", "exception.stacktrace"};
    page_builder *b = CONTAINER_OF(self, page_builder, reports);
    uint64_t identity[] = {(uint64_t)report->time_ns, report->fingerprint_v1};
    if (!is_in_share(b, SLICE_OF_OBJECT(identity))) return true;
    for (size_t i = 0; i < COUNT(own_keys); i++) history_add_key(&b->writer, slice_of(own_keys[i]));
    value_walk of_event = value_walk_field(report->event, EVENT_ATTRIBUTES);
    slice key;
    for (value unused; value_next_pair(&of_event, &key, &unused);) history_add_key(&b->writer, key);
    history_add_report(&b->writer, report);
    return check_size(b, err);
}

typedef struct {
    series series;
    source source;
    metric metric;
} series_copy;

/* A marker comes without its series, so the handle is a copy of that. */
static bool open_series(downsample_sink *self, const series *s, void **handle, error *err) {
    page_builder *b = CONTAINER_OF(self, page_builder, downsamples);
    *handle = NULL;
    if (!is_in_share(b, SLICE_OF_OBJECT(s->id))) return true;
    bool added;
    series_copy *copy = table_upsert(&b->opened, SLICE_OF_OBJECT(s->id), &added);
    *handle = copy;
    if (copy && !added) return true;
    arena *memory = &b->opened.memory;
    slice from = s->source->encoded, of = s->metric->encoded, attributes = s->attributes;
    if (!copy || !arena_keep(memory, &from) || !arena_keep(memory, &of) || !arena_keep(memory, &attributes))
        return account_fail(memory->account, err);
    source_init(&copy->source, from);
    metric_init(&copy->metric, of);
    copy->series = (series){.id = s->id, .source = &copy->source, .metric = &copy->metric, .attributes = attributes};
    return true;
}

static bool add_downsample(downsample_sink *self, void *handle, const downsample *d, uint64_t arrival, error *err) {
    (void)handle;
    page_builder *b = CONTAINER_OF(self, page_builder, downsamples);
    history_add_downsample(&b->writer, d, arrival);
    return check_size(b, err);
}

static bool add_marker(downsample_sink *self, void *handle, int64_t time_ns, error *err) {
    page_builder *b = CONTAINER_OF(self, page_builder, downsamples);
    const series *of = &((const series_copy *)handle)->series;
    uint64_t identity[] = {(uintptr_t)of, (uint64_t)time_ns};
    bool added;
    if (!table_upsert(&b->marked, SLICE_OF_OBJECT(identity), &added)) return account_fail(b->cell_key.account, err);
    if (!added) return true;
    downsample marker = downsample_of_marker(&(point){.time_ns = time_ns, .series = of});
    return add_downsample(self, handle, &marker, 0, err);
}

static bool scan_role(query *q, const scan *rows, span_role role, page_builder *b, error *err) {
    b->role = role;
    return engine_aggregate_for_history(q->engine, rows, role, q->apdex_ns, &b->aggregates, err);
}

static bool scan_reports(query *q, signal_kind signal, page_builder *b, error *err) {
    scan reports;
    if (!query_scan(q, signal, FILTER_EXCEPTIONS, &reports, err)) return false;
    reports.keys = &b->keys;
    return engine_scan_exceptions(q->engine, &reports, REPORTS_REFINGERPRINTED, &b->reports, err);
}

static bool fill_page(query *q, signal_kind signal, page_builder *b, error *err) {
    scan rows;
    if (!query_scan(q, signal, query_subject_of(signal), &rows, err)) return false;
    rows.step_ns = HOUR_NS;
    rows.keys = &b->keys;
    switch (signal) {
    case SIGNAL_SPANS:
        return scan_role(q, &rows, ROLE_NONE, b, err) && scan_role(q, &rows, ROLE_ENDPOINT, b, err) &&
               scan_role(q, &rows, ROLE_TASK, b, err) && scan_reports(q, signal, b, err);
    case SIGNAL_LOGS: return scan_role(q, &rows, ROLE_NONE, b, err) && scan_reports(q, signal, b, err);
    case SIGNAL_METRICS: return scan_every_name(q->engine, &rows, &b->downsamples, err);
    }
    UNREACHABLE();
}

static history_header header_of(const query *q, signal_kind signal, int64_t rows_from_ns) {
    const scan_caveats *found = &q->caveats;
    bool has_threshold = signal == SIGNAL_SPANS && !found->apdex_estimated;
    return (history_header){.apdex_ns = has_threshold ? q->apdex_ns : 0,
                            .rows_from_ns = rows_from_ns,
                            .summaries_from_ns = MIN(MAX(found->evicted_until_ns, found->damaged_until_ns), q->to_ns)};
}

bool query_history_page(query *q, signal_kind signal, history_share share, int64_t rows_from_ns, size_t max_bytes,
                        buffer *page, error *err) {
    page_builder b = {.keys.add = add_key,
                      .aggregates.add = add_aggregate,
                      .reports.add = add_report,
                      .downsamples = {.open = open_series, .add = add_downsample, .mark = add_marker},
                      .share = share,
                      .max_bytes = max_bytes,
                      .cell_key.account = q->memory};
    history_writer_init(&b.writer, signal, q->memory);
    table_init(&b.marked, 0, q->memory);
    table_init(&b.opened, sizeof(series_copy), q->memory);
    bool ok = fill_page(q, signal, &b, err) && query_check_fresh(q, err) &&
              history_writer_finish(&b.writer, header_of(q, signal, rows_from_ns), page, page, err);
    history_writer_free(&b.writer);
    table_free(&b.marked);
    table_free(&b.opened);
    buffer_free(&b.cell_key);
    return ok;
}
