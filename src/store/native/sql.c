/* SQL sees the store as it was when its query began. For spans and logs the console sees to that, by their sequence
 * numbers. Stored points have none, so this keeps the batches and the segments of metrics that there were then.
 *
 * But it must not keep memory that ingest is waiting for. It then releases the batches, and fails if it turns out to
 * need them after all. The view starts with its batches to make that rare. */
#include "store/native/sql.h"

#include "store/console/console.h"
#include "store/native/view.h"
#include "store/segment/read/all_points.h"

/* Unsealed rows are kept this long even if ingest waits, which is well within the time that an export waits for memory.
 */
#define BATCHES_KEPT_NS SECOND_NS
#define ROWS_BETWEEN_CHECKS 4096

typedef struct {
    row_source base;
    native_store *store;
    view points;
    int64_t opened_ns; /* Steady time. */
    bool batches_are_released;
} query_rows;

static bool give_way(row_source *self) {
    query_rows *q = CONTAINER_OF(self, query_rows, base);
    if (clock_steady_ns() - q->opened_ns <= BATCHES_KEPT_NS) return false;
    if (!budget_has_waiters(q->store->config.row_memory)) return false;
    view_release_batches(&q->points);
    q->batches_are_released = true;
    return true;
}

/* The batches may be released whenever a point is given, so each row looks for that again. */
static bool read_batch(const query_rows *q, size_t index, feed *f, point_feed *to, error *err) {
    for (size_t row = 0; !q->batches_are_released; row++) {
        const batch *b = view_batch(&q->points, index);
        if (row == b->count) return matcher_ok(&f->matcher, err);
        if (row % ROWS_BETWEEN_CHECKS == 0 && !cancel_check(f->scan->cancel, err)) return false;
        const point *p = &b->points[row];
        if (scan_covers(f->scan, p->time_ns) && match_series(&f->matcher, p->series) && !to->add(to, p, 0, err))
            return false;
    }
    return console_fail_unsealed(err);
}

/* Whether a point is a gap depends on these columns, so every cell of its value needs them. */
#define MEASURED (COLUMN(FLAGS) | COLUMN(SCALED) | COLUMN(DECIMALS) | COLUMN(DOUBLE))

/* The columns of a segment from which each kind of cell is made, beside the time and the series. */
static const column_set columns_of_cell[CELL_KINDS] = {
    [CELL_FLAGS] = COLUMN(FLAGS),
    [CELL_START_NS] = COLUMN(START),
    [CELL_VALUE] = MEASURED,
    [CELL_VALUE_INT] = MEASURED,
    [CELL_OBSERVATIONS] = MEASURED | COLUMN(OBSERVATIONS),
    [CELL_SUM] = MEASURED,
    [CELL_MIN] = MEASURED | COLUMN(BUCKETS),
    [CELL_MAX] = MEASURED | COLUMN(BUCKETS),
    [CELL_BUCKETS] = MEASURED | COLUMN(BUCKETS),
    [CELL_QUANTILES] = MEASURED | COLUMN(BUCKETS),
    [CELL_EXEMPLARS] = COLUMN(EXEMPLARS),
};

typedef struct {
    point_visitor visitor;
    point_feed *to;
} relay;

static bool relay_point(point_visitor *self, const point *p, error *err) {
    point_feed *to = CONTAINER_OF(self, relay, visitor)->to;
    return to->add(to, p, 0, err);
}

static bool read_view(const query_rows *q, segment_reader *reader, point_feed *to, error *err) {
    feed *f = segment_reader_feed(reader);
    for (size_t i = view_batch_count(&q->points); i > 0; i--) {
        if (!read_batch(q, i - 1, f, to, err)) return false;
    }
    relay r = {.visitor = {.columns = COLUMN(TIME), .visit = relay_point}, .to = to};
    for (size_t kind = 0; kind < COUNT(columns_of_cell); kind++) {
        if (to->kinds >> kind & 1) r.visitor.columns |= columns_of_cell[kind];
    }
    for (size_t i = view_segment_count(&q->points); i > 0; i--) {
        const segment *next = view_segment(&q->points, i - 1);
        if (!scan_overlaps(f->scan, next->facts.min_ns, next->facts.max_ns)) continue;
        if (!to->flush(to, err)) return false;
        if (!segment_read_all_points(reader, next, &r.visitor, err) && !view_skip_damage(q->store, reader, err))
            return false;
    }
    return true;
}

static bool read_points(row_source *self, const scan *s, point_feed *to, error *err) {
    const query_rows *q = CONTAINER_OF(self, query_rows, base);
    view_add_caveats(&q->points, s->caveats);
    segment_reader *reader = segment_reader_create(s);
    if (!reader) return error_no_memory(err);
    return segment_reader_finish(reader, read_view(q, reader, to, err), err);
}

/* The views of spans and logs are opened only to count their rows. */
static bool open_views(query_rows *q, const sql_query *query, error *err) {
    view views[SIGNAL_COUNT] = {0};
    bool ok = true;
    store_lock_acquire(&q->store->lock);
    for (signal_kind signal = 0; ok && signal < SIGNAL_COUNT; signal++)
        ok = view_open(&views[signal], q->store, &query->views[signal], VIEW_ROWS, err);
    store_lock_release(&q->store->lock);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++)
        q->base.rows_at_most[signal] = view_extent(&views[signal], &query->views[signal]).rows;
    q->points = views[SIGNAL_METRICS];
    q->base.end_seq = q->points.next_seq;
    view_close(&views[SIGNAL_SPANS]);
    view_close(&views[SIGNAL_LOGS]);
    return ok;
}

bool native_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err) {
    query_rows q = {.base = {.engine = e, .dialect = DIALECT_DUCKDB, .read_points = read_points, .give_way = give_way},
                    .store = native_store_of(e),
                    .opened_ns = clock_steady_ns()};
    bool ok = open_views(&q, query, err) && console_run(query, &q.base, sink, err);
    view_close(&q.points);
    return ok;
}
