/* Pages come from the same scans that answer questions, so they hold what answers show, on any engine. */
#include "query/export/history.h"

#include "store/summary/history_writer.h"

/* ---- The names of metrics ---- */

typedef struct {
    point_count_sink sink;
    table names;
} name_list;

static bool note_name(point_count_sink *self, const source *from, const metric *m, uint64_t points, uint64_t arrival,
                      error *err) {
    (void)from, (void)points, (void)arrival;
    table *names = &CONTAINER_OF(self, name_list, sink)->names;
    return table_upsert(names, m->name, NULL) || account_fail(names->memory.account, err);
}

static bool scan_every_name(engine *e, const scan *asked, downsample_sink *sink, error *err) {
    name_list list = {.sink.add = note_name};
    table_init(&list.names, 0, asked->memory);
    bool ok = engine_count_points(e, asked, &list.sink, err);
    for (size_t i = 0; ok && i < table_count(&list.names); i++) {
        sink->name = table_key(&list.names, table_at(&list.names, i));
        ok = engine_scan_downsamples(e, asked, sink, err);
    }
    table_free(&list.names);
    return ok;
}

/* ---- Days ---- */

typedef struct {
    aggregate_sink aggregates;
    exception_sink reports;
    downsample_sink downsamples;
    table days; /* Of history_day_count. */
} calendar;

static bool count_in_day(calendar *c, int64_t time_ns, uint64_t rows, error *err) {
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
    return count_in_day(CONTAINER_OF(self, calendar, aggregates), group_key->time_ns, rows->count, err);
}

static bool count_report(exception_sink *self, const exception *report, error *err) {
    return count_in_day(CONTAINER_OF(self, calendar, reports), report->time_ns, 0, err);
}

static bool open_any_series(downsample_sink *self, const series *s, void **handle, error *err) {
    (void)s, (void)err;
    *handle = self;
    return true;
}

static bool count_downsample(downsample_sink *self, void *handle, const downsample *r, uint64_t arrival, error *err) {
    (void)handle, (void)arrival;
    return count_in_day(CONTAINER_OF(self, calendar, downsamples), r->first.time_ns, r->points, err);
}

static int by_day(const void *a, const void *b) {
    return COMPARE((*(history_day_count *const *)a)->from_ns, (*(history_day_count *const *)b)->from_ns);
}

static bool fill_calendar(query *q, signal_kind signal, calendar *c, error *err) {
    engine *e = q->engine;
    scan asked;
    if (!query_scan(q, signal, query_subject_of(signal), &asked, err)) return false;
    asked.step_ns = DAY_NS;
    if (signal == SIGNAL_METRICS) return scan_every_name(e, &asked, &c->downsamples, err);
    return engine_count_rows(e, &asked, &c->aggregates, err) && query_scan(q, signal, FILTER_EXCEPTIONS, &asked, err) &&
           engine_scan_exceptions(e, &asked, REPORTS_AS_STORED, &c->reports, err);
}

bool query_history_days(query *q, signal_kind signal, buffer *days, error *err) {
    calendar c = {.aggregates.add = count_aggregate,
                  .reports.add = count_report,
                  .downsamples = {.open = open_any_series, .add = count_downsample}};
    table_init(&c.days, sizeof(history_day_count), q->memory);
    bool ok = q->from_ns >= q->to_ns || (fill_calendar(q, signal, &c, err) && query_check_fresh(q, err));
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
    table marked;   /* Each series and time of a stale marker, since one may be given twice. */
    table opened;   /* A copy of each series that is in the share, by id. */
    span_role role; /* The role whose spans are being scanned. */
} gathering;

static bool is_in_share(const gathering *g, slice identity) {
    return hash_bytes(identity) % g->share.count == g->share.number;
}

/* Classes that differ only in their names belong in one share, where those that a server has folded meet those that the
 * other has not. Names divide them only among the shares beyond this many, since they may be too much for a page. */
#define SHARES_WITHOUT_NAMES 64

static bool is_cell_in_share(gathering *g, const record *group_key) {
    signal_kind signal = g->writer.signal;
    uint64_t without_names = hash_bytes(history_folded_cell_key(&g->cell_key, signal, group_key, FOLDS_BOTH));
    uint64_t with_names = hash_bytes(history_cell_key(&g->cell_key, signal, group_key));
    uint64_t hash = with_names * SHARES_WITHOUT_NAMES + without_names % SHARES_WITHOUT_NAMES;
    return hash % g->share.count == g->share.number;
}

static bool check_room(const gathering *g, error *err) {
    if (g->writer.failed || g->cell_key.failed) return account_fail(g->cell_key.account, err);
    return history_writer_bytes(&g->writer) <= g->max_bytes ||
           error_fail(err, ERR_LIMIT, "that is too much history for one page; ask for it in more shares");
}

static bool add_key(summary_key_sink *self, slice key, error *err) {
    gathering *g = CONTAINER_OF(self, gathering, keys);
    history_add_key(&g->writer, key);
    return check_room(g, err);
}

static bool add_aggregate(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                          error *err) {
    gathering *g = CONTAINER_OF(self, gathering, aggregates);
    signal_kind signal = g->writer.signal;
    bool is_entry = signal == SIGNAL_SPANS && group_key->entry;
    if (is_entry && g->role == ROLE_NONE) return true; /* The scan of its role has its durations too. */
    if (!is_cell_in_share(g, group_key)) return true;
    for (size_t i = 0; i < group_key->attribute_count; i++)
        history_add_key(&g->writer, group_key->attributes[i]->key->name);
    aggregate counted = {.count = rows->count, .weight = rows->count};
    history_add_aggregate(&g->writer, group_key, is_entry ? rows : &counted, encoded_sketch);
    return check_room(g, err);
}

/* By what a report has in either version of the fingerprint. */
static bool add_report(exception_sink *self, const exception *report, error *err) {
    static const char *const own_keys[] = {"exception.type", "exception.message", "exception.stacktrace"};
    gathering *g = CONTAINER_OF(self, gathering, reports);
    uint64_t identity[] = {(uint64_t)report->time_ns, report->group_v1};
    if (!is_in_share(g, SLICE_OF_OBJECT(identity))) return true;
    for (size_t i = 0; i < COUNT(own_keys); i++) history_add_key(&g->writer, slice_of(own_keys[i]));
    value_walk of_event = value_walk_field(report->event, EVENT_ATTRIBUTES);
    slice key;
    for (value unused; value_next_pair(&of_event, &key, &unused);) history_add_key(&g->writer, key);
    history_add_report(&g->writer, report);
    return check_room(g, err);
}

typedef struct {
    series series;
    source source;
    metric metric;
} series_copy;

/* A marker comes without its series, so the handle is a copy of that. */
static bool open_series(downsample_sink *self, const series *s, void **handle, error *err) {
    gathering *g = CONTAINER_OF(self, gathering, downsamples);
    *handle = NULL;
    if (!is_in_share(g, SLICE_OF_OBJECT(s->id))) return true;
    bool added;
    series_copy *copy = *handle = table_upsert(&g->opened, SLICE_OF_OBJECT(s->id), &added);
    if (copy && !added) return true;
    arena *memory = &g->opened.memory;
    slice from = s->source->encoded, of = s->metric->encoded, attributes = s->attributes;
    if (!copy || !arena_keep(memory, &from) || !arena_keep(memory, &of) || !arena_keep(memory, &attributes))
        return account_fail(memory->account, err);
    source_init(&copy->source, from);
    metric_init(&copy->metric, of);
    copy->series = (series){.id = s->id, .source = &copy->source, .metric = &copy->metric, .attributes = attributes};
    return true;
}

static bool add_downsample(downsample_sink *self, void *handle, const downsample *r, uint64_t arrival, error *err) {
    (void)handle;
    gathering *g = CONTAINER_OF(self, gathering, downsamples);
    history_add_downsample(&g->writer, r, arrival);
    return check_room(g, err);
}

static bool add_marker(downsample_sink *self, void *handle, int64_t time_ns, error *err) {
    gathering *g = CONTAINER_OF(self, gathering, downsamples);
    const series *of = &((const series_copy *)handle)->series;
    uint64_t identity[] = {(uintptr_t)of, (uint64_t)time_ns};
    bool added;
    if (!table_upsert(&g->marked, SLICE_OF_OBJECT(identity), &added)) return account_fail(g->cell_key.account, err);
    downsample marker = downsample_of_marker(&(point){.time_ns = time_ns, .series = of});
    return !added || add_downsample(self, handle, &marker, 0, err);
}

static bool gather(query *q, signal_kind signal, gathering *g, error *err) {
    engine *e = q->engine;
    scan asked;
    if (!query_scan(q, signal, query_subject_of(signal), &asked, err)) return false;
    asked.step_ns = HOUR_NS;
    asked.keys = &g->keys;
    if (signal == SIGNAL_METRICS) return scan_every_name(e, &asked, &g->downsamples, err);

    span_role last_role = signal == SIGNAL_SPANS ? ROLE_TASK : ROLE_NONE;
    for (span_role role = ROLE_NONE; role <= last_role; role++) {
        g->role = role;
        if (!engine_aggregate_for_history(e, &asked, role, q->apdex_ns, &g->aggregates, err)) return false;
    }
    if (!query_scan(q, signal, FILTER_EXCEPTIONS, &asked, err)) return false;
    asked.keys = &g->keys;
    return engine_scan_exceptions(e, &asked, REPORTS_REFINGERPRINTED, &g->reports, err);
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
    gathering g = {.keys.add = add_key,
                   .aggregates.add = add_aggregate,
                   .reports.add = add_report,
                   .downsamples = {.open = open_series, .add = add_downsample, .mark = add_marker},
                   .share = share,
                   .max_bytes = max_bytes,
                   .cell_key.account = q->memory};
    history_writer_init(&g.writer, signal, q->memory);
    table_init(&g.marked, 0, q->memory);
    table_init(&g.opened, sizeof(series_copy), q->memory);
    bool ok = gather(q, signal, &g, err) && query_check_fresh(q, err) &&
              history_writer_finish(&g.writer, header_of(q, signal, rows_from_ns), page, page, err);
    history_writer_free(&g.writer);
    table_free(&g.marked);
    table_free(&g.opened);
    buffer_free(&g.cell_key);
    return ok;
}
