/* Runs a user's SQL, and reads the points of the view `metrics`. A user's SQL never reaches ClickHouse, where it could
 * name another project's rows, the system's tables or a URL. It runs in the console's worker, as on the default engine.
 */
#include "store/clickhouse/db/arrivals.h"
#include "store/clickhouse/engine_internal.h"
#include "store/clickhouse/read/scans.h"
#include "store/console/console.h"

typedef struct {
    point_sink sink;
    point_feed *to;
} relay;

static bool open_any(point_sink *self, const series *s, void **handle, error *err) {
    (void)s;
    (void)err;
    *handle = self;
    return true;
}

static bool relay_point(point_sink *self, void *handle, const point *p, uint64_t arrival, error *err) {
    (void)handle;
    point_feed *to = CONTAINER_OF(self, relay, sink)->to;
    return to->add(to, p, arrival, err);
}

static bool read_points(row_source *self, const scan *s, point_feed *to, error *err) {
    relay points = {.sink = {.open = open_any, .add = relay_point}, .to = to};
    record_spec window = {.kind = RECORDS_NEWEST, .start.time_ns = INT64_MAX, .end_seq = self->end_seq};
    ch_scan_state state;
    bool ok =
        ch_engine_start_scan(self->engine, s, &state, err) && ch_search_points(&state, &window, &points.sink, err);
    return ch_scan_finish(&state, ok, err);
}

bool ch_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err) {
    row_source views = {.engine = e, .dialect = DIALECT_DUCKDB, .read_points = read_points};
    engine_stats stats;
    e->ops->stats(e, &stats);
    memcpy(views.rows_at_most, stats.rows, sizeof stats.rows);
    scan any = query->views[SIGNAL_SPANS];
    any.caveats = &(scan_caveats){0}; /* Only the views that are read may add caveats. */
    ch_scan_state state;
    bool ok = ch_engine_start_scan(e, &any, &state, err) &&
              ch_arrivals_await(state.link, ch_scan_call(&state), &views.end_seq, err);
    return ch_scan_finish(&state, ok, err) && console_run(query, &views, sink, err);
}
