/* The rows of SQL's views. A user's SQL never reaches ClickHouse, where it could name another project's rows, the
 * system's tables or a URL. It runs in the console's worker, as on the default engine, and is fed from here. */
#include "store/clickhouse/arrivals.h"
#include "store/clickhouse/record_reader.h"
#include "store/clickhouse/scans.h"
#include "store/console/console.h"

typedef struct {
    row_source base;
    engine *engine;
    const sql_query *query;
    uint64_t end_seq; /* It keeps the rows the same for every reading. */
} moment;

/* A place is the position of the row before. */
typedef struct {
    record_sink records;
    point_sink points;
    row_sink *sink;
} relay;

static bool relay_record(record_sink *self, const record *row, row_position at, error *err) {
    row_sink *sink = CONTAINER_OF(self, relay, records)->sink;
    return sink->add(sink, row, (view_position){(uint64_t)at.time_ns, at.seq}, err);
}

static bool open_any(point_sink *self, const series *s, void **handle, error *err) {
    (void)s, (void)err;
    *handle = self;
    return true;
}

static bool relay_point(point_sink *self, void *handle, const point *p, uint64_t arrival, error *err) {
    (void)handle;
    row_sink *sink = CONTAINER_OF(self, relay, points)->sink;
    return sink->add(sink, p, (view_position){(uint64_t)p->time_ns, arrival}, err);
}

static const unsigned parts_of_cell[CELL_KINDS] = {
    [CELL_FLAGS] = PART_REST,
    [CELL_TRACE_ID] = PART_IDS,
    [CELL_SPAN_ID] = PART_IDS,
    [CELL_PARENT_ID] = PART_IDS,
    [CELL_RECORD_ATTRIBUTES] = PART_ATTRIBUTES,
    [CELL_SPAN_NAME] = PART_TEXT,
    [CELL_STATUS_MESSAGE] = PART_REST,
    [CELL_DURATION_MS] = PART_DURATION,
    [CELL_DURATION_NS] = PART_DURATION,
    [CELL_ENDPOINT] = PART_LABEL,
    [CELL_TASK] = PART_LABEL,
    [CELL_EVENTS] = PART_REST,
    [CELL_LINKS] = PART_REST,
    [CELL_TRACE_STATE] = PART_REST,
    [CELL_SEVERITY_TEXT] = PART_REST,
    [CELL_BODY] = PART_TEXT,
    [CELL_EVENT_NAME] = PART_LABEL,
    [CELL_OBSERVED_NS] = PART_REST,
};

static bool read_view(row_source *self, signal_kind signal, view_position from, row_sink *sink, error *err) {
    const moment *m = CONTAINER_OF(self, moment, base);
    unsigned parts = 0;
    for (cell_kind kind = 0; kind < CELL_KINDS; kind++) parts |= sink->kinds >> kind & 1 ? parts_of_cell[kind] : 0;
    ch_reading r;
    bool ok = ch_reading_open(&r, m->engine, &m->query->views[signal], err);
    row_position start = {from.part && from.part < INT64_MAX ? (int64_t)from.part : INT64_MAX, from.row};
    relay to = {.records.add = relay_record, .points = {.open = open_any, .add = relay_point}, .sink = sink};
    record_spec window = {
        .kind = RECORDS_NEWEST, .start = start, .limit = SIZE_MAX, .end_seq = m->end_seq, .sink = &to.records};
    point_spec points = {.kind = POINTS_WHOLE, .point_sink = &to.points};
    ok = ok &&
         (signal == SIGNAL_METRICS ? ch_list_points(&r, &window, &points, err) : ch_search(&r, &window, parts, err));
    return ch_reading_close(&r, ok, err);
}

/* No memory is held between readings. */
static void on_wait(row_source *self) { (void)self; }

bool ch_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err) {
    moment m = {{.read = read_view, .on_wait = on_wait, .dialect = DIALECT_DUCKDB}, e, query};
    engine_stats stats;
    e->ops->stats(e, &stats);
    memcpy(m.base.rows_at_most, stats.rows, sizeof stats.rows);
    scan any = query->views[0];
    any.caveats = &(scan_caveats){0}; /* Only the views that are read have a say. */
    ch_reading r;
    bool ok = ch_reading_open(&r, e, &any, err) && ch_arrivals_await(r.link, ch_reading_call(&r), &m.end_seq, err);
    return ch_reading_close(&r, ok, err) && console_run(query, &m.base, sink, err);
}
