/* The rows of SQL's views: the heads and segments as they were when the query began.
 *
 * A query may read a view again at any time, so it keeps its batches, unlike a scan. But it must not keep memory that
 * ingest is waiting for. It then lets go of them, and fails if it turns out to need them after all. Each view starts
 * with its batches to make that rare. */
#include "store/console/console.h"
#include "store/native/view.h"
#include "store/segment/read/rows.h"

/* Well within the time that an export waits for memory. */
#define BATCHES_KEPT_NS SECOND_NS
#define ROWS_BETWEEN_CHECKS 4096

typedef struct {
    row_source base;
    store *store;
    const sql_query *query;
    view views[SIGNAL_COUNT];
    int64_t taken_ns; /* Steady time. */
    bool batches_gone;
} moment;

/* A view's parts are its batches and then its segments, each the newest first. */
static size_t batch_count(const view *v) { return view_batch_count(v); }
static batch *batch_at(const view *v, size_t i) { return view_batch(v, batch_count(v) - 1 - i); }
static size_t segment_count(const view *v) { return segments_count(&v->segments); }
static segment *segment_at(const view *v, size_t i) { return segments_at(&v->segments, segment_count(v) - 1 - i); }

static uint64_t count_rows(const view *v) {
    uint64_t rows = 0;
    for (size_t i = 0; i < batch_count(v); i++) rows += batch_at(v, i)->count;
    for (size_t i = 0; i < segment_count(v); i++) rows += (uint64_t)segment_at(v, i)->facts.rows;
    return rows;
}

static void release_batches(moment *m) {
    for (view *v = m->views; v < m->views + SIGNAL_COUNT; v++) view_release_batches(v);
    m->batches_gone = true;
}

static void tend(row_source *self) {
    moment *m = CONTAINER_OF(self, moment, base);
    if (clock_steady_ns() - m->taken_ns > BATCHES_KEPT_NS && budget_has_waiters(m->store->config.row_memory))
        release_batches(m);
}

/* Leaves `*at` where the batches end. */
static bool read_batches(const moment *m, feed *f, row_place *at, row_sink *sink, error *err) {
    const view *v = &m->views[f->scan->signal];
    for (size_t seen = 0; at->part < batch_count(v); seen++) {
        if (m->batches_gone) {
            return error_fail(err, ERR_BUSY,
                              "ingest needed the memory of unsealed rows that the query had yet to read; try again");
        }
        if (seen % ROWS_BETWEEN_CHECKS == 0 && !cancel_check(f->scan->cancel, err)) return false;
        const batch *b = batch_at(v, at->part);
        size_t i = at->row++;
        if (at->row >= b->count) *at = (row_place){at->part + 1, 0};
        if (i >= b->count || !scan_covers(f->scan, batch_time_ns(b, i))) continue;
        bool ok = b->signal == SIGNAL_METRICS
                      ? !match_series(&f->matcher, b->points[i].series) || sink->add(sink, &b->points[i], *at, err)
                      : !match_record(&f->matcher, &b->records[i]) || sink->add(sink, &b->records[i], *at, err);
        if (!ok) return false;
    }
    return matcher_ok(&f->matcher, err);
}

/* Whether a point is a gap depends on these. */
#define MEASURED (COLUMN(FLAGS) | COLUMN(SCALED) | COLUMN(DECIMALS) | COLUMN(DOUBLE))

static const column_set columns_of_cell[CELL_KINDS] = {
    [CELL_TIME] = COLUMN(TIME),
    [CELL_TIME_NS] = COLUMN(TIME),
    [CELL_FLAGS] = COLUMN(FLAGS),
    [CELL_TRACE_ID] = COLUMN(TRACE),
    [CELL_SPAN_ID] = COLUMN(SPAN),
    [CELL_PARENT_ID] = COLUMN(PARENT),
    [CELL_SPAN_NAME] = COLUMN(NAME),
    [CELL_KIND] = COLUMN(KIND),
    [CELL_STATUS] = COLUMN(STATUS_CODE) | COLUMN(FAILED),
    [CELL_STATUS_MESSAGE] = COLUMN(EXTRA),
    [CELL_DURATION_MS] = COLUMN(DURATION),
    [CELL_DURATION_NS] = COLUMN(DURATION),
    [CELL_ENDPOINT] = COLUMN(ENTRY) | COLUMN(KIND),
    [CELL_TASK] = COLUMN(ENTRY) | COLUMN(KIND),
    [CELL_EVENTS] = COLUMN(EXTRA),
    [CELL_LINKS] = COLUMN(EXTRA),
    [CELL_TRACE_STATE] = COLUMN(EXTRA),
    [CELL_SEVERITY] = COLUMN(SEVERITY),
    [CELL_SEVERITY_NUMBER] = COLUMN(SEVERITY),
    [CELL_SEVERITY_TEXT] = COLUMN(SEVERITY_TEXT),
    [CELL_BODY] = COLUMN(BODY),
    [CELL_EVENT_NAME] = COLUMN(EVENT_NAME),
    [CELL_OBSERVED_NS] = COLUMN(OBSERVED) | COLUMN(TIME),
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
    row_visitor visitor;
    row_sink *sink;
    uint64_t part;
} relay;

static bool relay_row(row_visitor *self, const void *row, size_t number, error *err) {
    const relay *r = CONTAINER_OF(self, relay, visitor);
    return r->sink->add(r->sink, row, (row_place){r->part, number + 1}, err);
}

static bool read_segments(store *s, const view *v, segment_reader *reader, row_place at, row_sink *sink, error *err) {
    relay r = {{.attributes = sink->kinds >> CELL_RECORD_ATTRIBUTES & 1, .visit = relay_row}, sink, at.part};
    for (cell_kind kind = 0; kind < CELL_KINDS; kind++) {
        if (sink->kinds >> kind & 1) r.visitor.columns |= columns_of_cell[kind];
    }
    for (size_t first = at.row; r.part - batch_count(v) < segment_count(v); r.part++, first = 0) {
        if (!sink->flush(sink, err) ||
            (!segment_read_rows(reader, segment_at(v, r.part - batch_count(v)), first, &r.visitor, err) &&
             !view_survive(s, reader, err)))
            return false;
    }
    return true;
}

static bool read_view(row_source *self, signal_kind signal, row_place at, row_sink *sink, error *err) {
    const moment *m = CONTAINER_OF(self, moment, base);
    const scan *asked = &m->query->views[signal];
    const view *v = &m->views[signal];
    view_add_caveats(v, asked->caveats);
    segment_reader reader;
    segment_reader_init(&reader, asked, &m->store->reader);
    bool ok = read_batches(m, &reader.feed, &at, sink, err) && read_segments(m->store, v, &reader, at, sink, err);
    return segment_reader_finish(&reader, ok, err);
}

bool store_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err) {
    store *s = CONTAINER_OF(e, store, base);
    moment m = {{.read = read_view, .tend = tend}, s, query, .taken_ns = clock_steady_ns()};
    bool ok = true;
    mutex_lock(&s->lock);
    for (signal_kind signal = 0; ok && signal < SIGNAL_COUNT; signal++)
        ok = view_open(&m.views[signal], s, &query->views[signal], VIEW_ROWS, err);
    mutex_unlock(&s->lock);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++)
        m.base.rows_at_most[signal] = count_rows(&m.views[signal]);

    ok = ok && console_run(query, &m.base, sink, err);
    for (view *v = m.views; v < m.views + SIGNAL_COUNT; v++) view_close(v);
    return ok;
}
