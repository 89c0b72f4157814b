/* The rows of SQL's views, from one read transaction. A place is a part, the latest first, and a row of it. The user's
 * statement never sees this database: it runs in the console's worker, on one of its own. */
#include "store/console/console.h"
#include "store/sqlite/part/points.h"
#include "store/sqlite/part/record_rows.h"
#include "store/sqlite/part_scan.h"

typedef struct {
    int64_t id, kinds, exceptions_max_ns;
} listed_part;

typedef struct {
    row_source base;
    sqlite_store *store;
    db *db;
    const sql_query *query;
    buffer parts[SIGNAL_COUNT];
} moment;

typedef struct {
    row_sink *sink;
    row_place from;
} relay;

static bool relay_points(part_scan *r, const part *p, void *context, error *err) {
    const relay *to = context;
    point_cursor c;
    if (!point_cursor_open(&c, r->db, p->id, &r->memory, err)) return false;
    while (point_cursor_next(&c)) {
        if (c.count > to->from.row && scan_covers(r->scan, c.row.time_ns) &&
            match_series(&r->feed.matcher, c.row.series) &&
            !to->sink->add(to->sink, &c.row, (row_place){to->from.part, c.count}, err))
            return false;
    }
    return point_cursor_ok(&c, err) && matcher_ok(&r->feed.matcher, err);
}

static bool relay_records(part_scan *r, const part *p, void *context, error *err) {
    const relay *to = context;
    record_cursor c;
    bool may_match;
    if (!part_scan_may_match(r, p, &may_match, err)) return false;
    if (!may_match) return true;
    if (!record_cursor_open(&c, r->db, p->id, r->scan->signal, &r->memory, err)) return false;
    while (record_cursor_next(&c)) {
        if (c.count > to->from.row && scan_covers(r->scan, c.row.time_ns) && match_record(&r->feed.matcher, &c.row) &&
            !to->sink->add(to->sink, &c.row, (row_place){to->from.part, c.count}, err))
            return false;
    }
    return record_cursor_ok(&c, err) && matcher_ok(&r->feed.matcher, err);
}

static bool read_view(row_source *self, signal_kind signal, row_place at, row_sink *sink, error *err) {
    const moment *m = CONTAINER_OF(self, moment, base);
    part_scan r;
    bool ok = part_scan_start(&r, m->store, m->db, &m->query->views[signal], true, err);
    for (; ok && at.part < BUFFER_COUNT(&m->parts[signal], listed_part); at = (row_place){at.part + 1, 0}) {
        listed_part next = BUFFER_ITEMS(&m->parts[signal], listed_part)[at.part];
        part p = {.id = next.id, .kinds = next.kinds, .exceptions_max_ns = next.exceptions_max_ns};
        ok = sink->flush(sink, err) &&
             part_scan_visit(&r, &p, signal == SIGNAL_METRICS ? relay_points : relay_records, &(relay){sink, at}, err);
    }
    return part_scan_finish(&r, ok, err);
}

static bool list_view(moment *m, const scan *s, error *err) {
    buffer *list = &m->parts[s->signal];
    list->account = s->memory;
    db_query q = DB_QUERY(m->db, PARTS_OF_SCAN "ORDER BY day DESC, max_ns DESC", s->project, s->signal, s->from_ns,
                          s->to_ns, PART_KEPT_ROWS);
    for (part p; parts_next(&q, &p);) {
        listed_part next = {p.id, p.kinds, p.exceptions_max_ns};
        BUFFER_PUSH(list, next);
        m->base.rows_at_most[s->signal] += (uint64_t)p.rows;
    }
    return db_end(&q, buffer_ok(list, err), err);
}

/* Nothing that we hold is wanted elsewhere. */
static void tend(row_source *self) { (void)self; }

bool sqlite_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err) {
    moment m = {{.read = read_view, .tend = tend, .dialect = DIALECT_SQLITE},
                CONTAINER_OF(e, sqlite_store, base),
                .query = query};
    bool ok = reader_pool_acquire(m.store->readers, &m.db, &(uint64_t){0}, err);
    for (signal_kind signal = 0; ok && signal < SIGNAL_COUNT; signal++) ok = list_view(&m, &query->views[signal], err);
    ok = ok && console_run(query, &m.base, sink, err);
    reader_pool_release(m.store->readers, m.db);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) buffer_free(&m.parts[signal]);
    return ok;
}
