/* Gives the console the points of the view `metrics`, from the read transaction in which the query began. The user's
 * statement never sees this database: it runs in the console's worker, on one of its own. */
#include "store/console/console.h"
#include "store/sqlite/part/points.h"
#include "store/sqlite/part_scan.h"

/* A point's id has its part's above this many bits, which hold its count within the part. */
#define POINT_COUNT_BITS 24

/* As much of a part as choosing it and reading its rows needs. */
typedef struct {
    int64_t id, kinds, min_ns, max_ns;
} listed_part;

typedef struct {
    row_source base;
    sqlite_store *store;
    db *db;
    buffer parts; /* It has a listed_part for each part of metrics, the latest first. */
} view_source;

static bool send_points(part_scan *ps, const part *p, void *context, error *err) {
    point_feed *to = context;
    point_cursor c;
    if (!point_cursor_open(&c, ps->db, p->id, &ps->memory, err)) return false;
    while (point_cursor_next(&c)) {
        if (!scan_covers(ps->scan, c.row.time_ns) || !match_series(&ps->feed.matcher, c.row.series)) continue;
        if (!to->add(to, &c.row, (uint64_t)p->id << POINT_COUNT_BITS | c.count, err)) return false;
    }
    return point_cursor_ok(&c, err) && matcher_ok(&ps->feed.matcher, err);
}

static bool read_points(row_source *self, const scan *s, point_feed *to, error *err) {
    const view_source *views = CONTAINER_OF(self, view_source, base);
    part_scan ps;
    bool ok = part_scan_open_on(&ps, views->store, views->db, s, PART_SCAN_ROWS, err);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&views->parts, listed_part); i++) {
        listed_part listed = BUFFER_ITEMS(&views->parts, listed_part)[i];
        if (!scan_overlaps(s, listed.min_ns, listed.max_ns)) continue;
        part p = {.id = listed.id, .kinds = listed.kinds};
        ok = to->flush(to, err) && part_scan_visit(&ps, &p, send_points, to, err);
    }
    return part_scan_close(&ps, ok, err);
}

/* Counts the rows of a view, and lists the parts of that of metrics. */
static bool list_parts(view_source *views, const scan *s, error *err) {
    db_query q = DB_QUERY(views->db, PARTS_OF_SCAN "ORDER BY day DESC, max_ns DESC", s->project, s->signal, s->from_ns,
                          s->to_ns, PART_KEPT_ROWS);
    for (part p; parts_next(&q, &p);) {
        listed_part listed = {.id = p.id, .kinds = p.kinds, .min_ns = p.min_ns, .max_ns = p.max_ns};
        if (s->signal == SIGNAL_METRICS) BUFFER_PUSH(&views->parts, listed);
        views->base.rows_at_most[s->signal] += (uint64_t)p.rows;
    }
    return db_end(&q, buffer_ok(&views->parts, err), err);
}

bool sqlite_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err) {
    view_source views = {
        .base = {.engine = e, .dialect = DIALECT_SQLITE, .read_points = read_points},
        .store = sqlite_store_of(e),
        .parts.account = query->views->memory,
    };
    bool ok = reader_pool_acquire(views.store->readers, &views.db, &views.base.end_seq, err);
    for (signal_kind signal = 0; ok && signal < SIGNAL_COUNT; signal++)
        ok = list_parts(&views, &query->views[signal], err);
    ok = ok && console_run(query, &views.base, sink, err);
    reader_pool_release(views.store->readers, views.db);
    buffer_free(&views.parts);
    return ok;
}
