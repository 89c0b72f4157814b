/* Gives the rows of SQL's views to the console, all from one read transaction. The user's statement never sees this
 * database: it runs in the console's worker, on one of its own.
 *
 * A view_position is an index into a view's list of parts, the latest first, and a count of that part's rows. */
#include "store/console/console.h"
#include "store/sqlite/part/points.h"
#include "store/sqlite/part/record_rows.h"
#include "store/sqlite/part_scan.h"

/* As much of a part as reading its rows and its Bloom filter needs. */
typedef struct {
    int64_t id, kinds, exceptions_max_ns;
} listed_part;

typedef struct {
    row_source base;
    sqlite_store *store;
    db *db;
    const sql_query *query;
    buffer parts[SIGNAL_COUNT]; /* Each holds listed_part. */
} view_source;

/* Where the rows of one part go, and how many of them have been sent before. */
typedef struct {
    row_sink *sink;
    view_position from;
} part_request;

static bool send_points(part_scan *ps, const part *p, void *context, error *err) {
    const part_request *request = context;
    point_cursor c;
    if (!point_cursor_open(&c, ps->db, p->id, &ps->memory, err)) return false;
    while (point_cursor_next(&c)) {
        if (c.count <= request->from.row || !scan_covers(ps->scan, c.row.time_ns)) continue;
        if (!match_series(&ps->feed.matcher, c.row.series)) continue;
        view_position next = {.part = request->from.part, .row = c.count};
        if (!request->sink->add(request->sink, &c.row, next, err)) return false;
    }
    return point_cursor_ok(&c, err) && matcher_ok(&ps->feed.matcher, err);
}

static bool send_records(part_scan *ps, const part *p, void *context, error *err) {
    const part_request *request = context;
    bool may_match;
    if (!part_scan_may_match(ps, p, &may_match, err)) return false;
    if (!may_match) return true;
    record_cursor c;
    if (!record_cursor_open(&c, ps->db, p->id, ps->scan->signal, &ps->memory, err)) return false;
    while (record_cursor_next(&c)) {
        if (c.count <= request->from.row || !scan_covers(ps->scan, c.row.time_ns)) continue;
        if (!match_record(&ps->feed.matcher, &c.row)) continue;
        view_position next = {.part = request->from.part, .row = c.count};
        if (!request->sink->add(request->sink, &c.row, next, err)) return false;
    }
    return record_cursor_ok(&c, err) && matcher_ok(&ps->feed.matcher, err);
}

static bool read_view(row_source *self, signal_kind signal, view_position from, row_sink *sink, error *err) {
    static part_visitor *const senders[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = send_records,
        [SIGNAL_LOGS] = send_records,
        [SIGNAL_METRICS] = send_points,
    };
    const view_source *views = CONTAINER_OF(self, view_source, base);
    const buffer *parts = &views->parts[signal];
    part_scan ps;
    bool ok = part_scan_open_on(&ps, views->store, views->db, &views->query->views[signal], PART_SCAN_ROWS, err);
    while (ok && from.part < BUFFER_COUNT(parts, listed_part)) {
        listed_part listed = BUFFER_ITEMS(parts, listed_part)[from.part];
        part p = {.id = listed.id, .kinds = listed.kinds, .exceptions_max_ns = listed.exceptions_max_ns};
        part_request request = {.sink = sink, .from = from};
        ok = sink->flush(sink, err) && part_scan_visit(&ps, &p, senders[signal], &request, err);
        from = (view_position){.part = from.part + 1};
    }
    return part_scan_close(&ps, ok, err);
}

static bool list_parts(view_source *views, const scan *s, error *err) {
    buffer *parts = &views->parts[s->signal];
    parts->account = s->memory;
    db_query q = DB_QUERY(views->db, PARTS_OF_SCAN "ORDER BY day DESC, max_ns DESC", s->project, s->signal, s->from_ns,
                          s->to_ns, PART_KEPT_ROWS);
    for (part p; parts_next(&q, &p);) {
        listed_part listed = {.id = p.id, .kinds = p.kinds, .exceptions_max_ns = p.exceptions_max_ns};
        BUFFER_PUSH(parts, listed);
        views->base.rows_at_most[s->signal] += (uint64_t)p.rows;
    }
    return db_end(&q, buffer_ok(parts, err), err);
}

/* This source holds nothing that others wait for, so it has nothing to let go of. */
static void on_wait(row_source *self) { (void)self; }

bool sqlite_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err) {
    view_source views = {
        .base = {.read = read_view, .on_wait = on_wait, .dialect = DIALECT_SQLITE},
        .store = sqlite_store_of(e),
        .query = query,
    };
    bool ok = reader_pool_acquire(views.store->readers, &views.db, &(uint64_t){0}, err);
    for (signal_kind signal = 0; ok && signal < SIGNAL_COUNT; signal++)
        ok = list_parts(&views, &query->views[signal], err);
    ok = ok && console_run(query, &views.base, sink, err);
    reader_pool_release(views.store->readers, views.db);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) buffer_free(&views.parts[signal]);
    return ok;
}
