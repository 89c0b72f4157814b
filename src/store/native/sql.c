/* SQL sees the head and the segments as they were when its query began.
 *
 * A query may read a view again at any time, so unlike a scan it keeps its batches. But it must not keep memory that
 * ingest is waiting for. It then releases them, and fails if it turns out to need them after all. Each view starts with
 * its batches to make that rare. */
#include "store/native/sql.h"

#include "store/console/console.h"
#include "store/native/view.h"
#include "store/segment/read/rows.h"

/* The batches are kept this long even if ingest waits, which is well within the time that an export waits for memory.
 */
#define BATCHES_KEPT_NS SECOND_NS
#define ROWS_BETWEEN_CHECKS 4096

typedef struct {
    row_source base;
    native_store *store;
    const sql_query *query;
    view views[SIGNAL_COUNT];
    int64_t opened_ns; /* Steady time. */
    bool batches_are_released;
} query_rows;

/* The `part` of a view_position counts through a view's batches and then its segments, each from the newest. */
static batch *batch_of_part(const view *v, uint64_t part) { return view_batch(v, view_batch_count(v) - 1 - part); }

static segment *segment_of_part(const view *v, uint64_t part) {
    return view_segment(v, view_segment_count(v) - 1 - (part - view_batch_count(v)));
}

static uint64_t count_rows(const view *v) {
    uint64_t rows = 0;
    for (size_t i = 0; i < view_batch_count(v); i++) rows += view_batch(v, i)->count;
    for (size_t i = 0; i < view_segment_count(v); i++) rows += (uint64_t)view_segment(v, i)->facts.rows;
    return rows;
}

static void release_batches_if_wanted(row_source *self) {
    query_rows *q = CONTAINER_OF(self, query_rows, base);
    if (clock_steady_ns() - q->opened_ns <= BATCHES_KEPT_NS) return;
    if (!budget_has_waiters(q->store->config.row_memory)) return;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) view_release_batches(&q->views[signal]);
    q->batches_are_released = true;
}

/* ---- The head ---- */

/* Returns the batch's point or record, or NULL if the filter does not match it. */
static const void *matching_row(feed *f, const batch *b, size_t i) {
    switch (b->signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return match_record(&f->matcher, &b->records[i]) ? &b->records[i] : NULL;
    case SIGNAL_METRICS: return match_series(&f->matcher, b->points[i].series) ? &b->points[i] : NULL;
    }
    UNREACHABLE();
}

/* Leaves `*at` where the batches end. The sink may have the batches released, so each row looks its batch up again. */
static bool read_batches(const query_rows *q, feed *f, view_position *at, row_sink *sink, error *err) {
    const view *v = &q->views[f->scan->signal];
    for (size_t seen = 0; at->part < view_batch_count(v); seen++) {
        if (q->batches_are_released) {
            return error_fail(err, ERR_BUSY,
                              "ingest needed the memory of unsealed rows that the query had yet to read; try again");
        }
        if (seen % ROWS_BETWEEN_CHECKS == 0 && !cancel_check(f->scan->cancel, err)) return false;
        const batch *b = batch_of_part(v, at->part);
        size_t i = at->row++;
        if (at->row >= b->count) *at = (view_position){.part = at->part + 1};
        if (i >= b->count || !scan_covers(f->scan, batch_time_ns(b, i))) continue;
        const void *row = matching_row(f, b, i);
        if (row && !sink->add(sink, row, *at, err)) return false;
    }
    return matcher_ok(&f->matcher, err);
}

/* ---- The segments ---- */

/* Whether a point is a gap depends on these columns, so every cell of its value needs them. */
#define MEASURED (COLUMN(FLAGS) | COLUMN(SCALED) | COLUMN(DECIMALS) | COLUMN(DOUBLE))

/* The columns of a segment from which each kind of cell is made. */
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

/* It passes the rows of one segment on to the sink, each with its place. */
typedef struct {
    row_visitor visitor;
    row_sink *sink;
    uint64_t part;
} relay;

static bool relay_row(row_visitor *self, const void *row, size_t number, error *err) {
    const relay *r = CONTAINER_OF(self, relay, visitor);
    return r->sink->add(r->sink, row, (view_position){.part = r->part, .row = number + 1}, err);
}

static bool wants_cell(const row_sink *sink, cell_kind kind) { return sink->kinds >> kind & 1; }

static row_visitor visitor_for(const row_sink *sink) {
    row_visitor visitor = {.attributes = wants_cell(sink, CELL_RECORD_ATTRIBUTES), .visit = relay_row};
    for (size_t kind = 0; kind < COUNT(columns_of_cell); kind++) {
        if (wants_cell(sink, (cell_kind)kind)) visitor.columns |= columns_of_cell[kind];
    }
    return visitor;
}

static bool read_segments(native_store *s, const view *v, segment_reader *reader, view_position at, row_sink *sink,
                          error *err) {
    assert(at.part >= view_batch_count(v));
    relay r = {.visitor = visitor_for(sink), .sink = sink};
    for (r.part = at.part; r.part < view_batch_count(v) + view_segment_count(v); r.part++) {
        if (!sink->flush(sink, err)) return false;
        size_t first_row = r.part == at.part ? at.row : 0;
        if (segment_read_rows(reader, segment_of_part(v, r.part), first_row, &r.visitor, err)) continue;
        if (!view_skip_damage(s, reader, err)) return false;
    }
    return true;
}

/* ---- The query ---- */

static bool read_view(row_source *self, signal_kind signal, view_position at, row_sink *sink, error *err) {
    const query_rows *q = CONTAINER_OF(self, query_rows, base);
    const scan *asked = &q->query->views[signal];
    const view *v = &q->views[signal];
    view_add_caveats(v, asked->caveats);
    segment_reader *reader = segment_reader_create(asked);
    if (!reader) return error_no_memory(err);
    bool ok = read_batches(q, segment_reader_feed(reader), &at, sink, err) &&
              read_segments(q->store, v, reader, at, sink, err);
    return segment_reader_finish(reader, ok, err);
}

/* All three are opened under one hold of the lock, so that they show the same moment. */
static bool open_views(query_rows *q, error *err) {
    bool ok = true;
    store_lock_acquire(&q->store->lock);
    for (signal_kind signal = 0; ok && signal < SIGNAL_COUNT; signal++)
        ok = view_open(&q->views[signal], q->store, &q->query->views[signal], VIEW_ROWS, err);
    store_lock_release(&q->store->lock);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++)
        q->base.rows_at_most[signal] = count_rows(&q->views[signal]);
    return ok;
}

bool native_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err) {
    query_rows q = {.base = {.read = read_view, .on_wait = release_batches_if_wanted},
                    .store = native_store_of(e),
                    .query = query,
                    .opened_ns = clock_steady_ns()};
    bool ok = open_views(&q, err) && console_run(query, &q.base, sink, err);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) view_close(&q.views[signal]);
    return ok;
}
