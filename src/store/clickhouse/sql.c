/* Runs a user's SQL, and reads the rows of its views. A user's SQL never reaches ClickHouse, where it could name
 * another project's rows, the system's tables or a URL. It runs in the console's worker, as on the default engine, and
 * is fed from here. */
#include "store/clickhouse/db/arrivals.h"
#include "store/clickhouse/engine_internal.h"
#include "store/clickhouse/read/scans.h"
#include "store/console/console.h"

typedef struct {
    row_source base;
    engine *engine;
    const sql_query *query;
    uint64_t end_seq; /* Only rows that arrived before this are read, so that each pass over a view sees the same. */
} view_source;

/* Passes rows on to the console. A row's place is its position, after which a later pass can go on. */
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
    (void)s;
    (void)err;
    *handle = self;
    return true;
}

static bool relay_point(point_sink *self, void *handle, const point *p, uint64_t arrival, error *err) {
    (void)handle;
    row_sink *sink = CONTAINER_OF(self, relay, points)->sink;
    return sink->add(sink, p, (view_position){(uint64_t)p->time_ns, arrival}, err);
}

static bool read_view(row_source *self, signal_kind signal, view_position from, row_sink *sink, error *err) {
    const view_source *views = CONTAINER_OF(self, view_source, base);
    row_position start = {from.part && from.part < INT64_MAX ? (int64_t)from.part : INT64_MAX, from.row};
    relay to = {.records.add = relay_record, .points = {.open = open_any, .add = relay_point}, .sink = sink};
    record_spec window = {
        .kind = RECORDS_NEWEST, .start = start, .limit = SIZE_MAX, .end_seq = views->end_seq, .sink = &to.records};

    ch_scan_state state;
    bool ok = ch_engine_start_scan(views->engine, &views->query->views[signal], &state, err);
    if (ok && signal == SIGNAL_METRICS) {
        ok = ch_search_points(&state, &window, &to.points, err);
    } else if (ok) {
        ok = ch_search_records(&state, &window, err);
    }
    return ch_scan_finish(&state, ok, err);
}

/* There is nothing to do, since no memory is held between passes. */
static void on_wait(row_source *self) { (void)self; }

bool ch_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err) {
    view_source views = {
        .base = {.read = read_view, .on_wait = on_wait, .dialect = DIALECT_DUCKDB}, .engine = e, .query = query};
    engine_stats stats;
    e->ops->stats(e, &stats);
    memcpy(views.base.rows_at_most, stats.rows, sizeof stats.rows);
    scan any = query->views[SIGNAL_SPANS];
    any.caveats = &(scan_caveats){0}; /* Only the views that are read may add caveats. */
    ch_scan_state state;
    bool ok = ch_engine_start_scan(e, &any, &state, err) &&
              ch_arrivals_await(state.link, ch_scan_call(&state), &views.end_seq, err);
    return ch_scan_finish(&state, ok, err) && console_run(query, &views.base, sink, err);
}
