#include "store/scan_worker.h"

#include <inttypes.h>

#include "base/units.h"
#include "model/block/block_filter.h"
#include "model/sketch.h"
#include "store/block_aggregates.h"

/* Worker 0 recruits once it has read this many rows, which take several times as long as starting a thread. */
#define ROWS_BEFORE_RECRUITING (2 * BLOCK_ROWS_MAX)
/* A stored aggregate costs about as much as this many rows, and one more for every few bytes of its sketch. */
#define ROWS_PER_AGGREGATE 16
#define SKETCH_BYTES_PER_ROW 4
/* There is at most one worker for this much of the memory for queries. */
#define BYTES_PER_WORKER (16 * MIB)

struct scan_team {
    const scan *scan;
    const block_spec *spec;
    scan_work *work;
    void *context;
    parallel *threads;
    unsigned workers_max;
    uint64_t rows_read; /* Only worker 0 uses this. */
    atomic_uint_least64_t rows_done;
    mutex lock; /* It guards the scan's caveats, and the spec's aggregate sink. */
};

bool scan_worker_check(const scan_worker *w, error *err) {
    return parallel_check(w->team->threads, err) && cancel_check(w->scan.cancel, err);
}

void scan_worker_count_done(scan_worker *w, uint64_t rows) {
    atomic_fetch_add_explicit(&w->team->rows_done, rows, memory_order_relaxed);
}

/* ---- Feeding the sink ---- */

/* Returns whether it took the lock, which a worker that is alone does without. */
static bool lock_sink(scan_team *team) {
    if (parallel_is_alone(team->threads)) return false;
    mutex_lock(&team->lock);
    return true;
}

static bool feed_aggregate_sink(scan_worker *w, column_block *b, row_selection rows, error *err) {
    block_aggregates found;
    if (!block_aggregates_make(&found, b, rows, &w->scan, w->request, err)) return false;
    bool is_locked = lock_sink(w->team);
    bool ok = block_aggregates_give(&found, w->team->spec->aggregate_sink, err);
    if (is_locked) mutex_unlock(&w->team->lock);
    return ok;
}

static bool feed_sink(scan_worker *w, column_block *b, row_selection rows, error *err) {
    if (rows.count == 0) return true;
    if (w->team->spec->aggregate_sink) return feed_aggregate_sink(w, b, rows, err);
    return w->team->spec->sink->add(w->team->spec->sink, w->number, b, rows, err);
}

static void recruit_if_due(scan_worker *w, size_t rows) {
    if (w->number != 0) return;
    w->team->rows_read += rows;
    if (w->team->rows_read >= ROWS_BEFORE_RECRUITING) parallel_recruit(w->team->threads, w->team->workers_max);
}

bool scan_worker_give_block(scan_worker *w, column_block *b, int64_t from_ns, int64_t to_ns, bool all_match,
                            error *err) {
    assert(!b->aggregates && from_ns >= w->scan.from_ns && to_ns <= w->scan.to_ns);
    if (!scan_worker_check(w, err)) return false;
    recruit_if_due(w, b->rows);
    row_selection rows = selection_of_all(b->rows);
    if (!block_filter_times(b, from_ns, to_ns, &rows, err)) return false;
    if (!all_match && !block_filter(b, &w->matcher, &rows, err)) return false;
    return block_filter_role(b, w->request->role, &rows, err) && feed_sink(w, b, rows, err);
}

/* ---- Collecting rows and aggregates into blocks ---- */

static bool give_pending(scan_worker *w, error *err) {
    column_block *b = record_block_open(&w->pending, err);
    if (!b) return false;
    if (!b->aggregates) return scan_worker_give_block(w, b, w->scan.from_ns, w->scan.to_ns, false, err);
    if (!scan_worker_check(w, err)) return false;
    size_t sketch_bytes = 0;
    for (size_t row = 0; row < b->rows; row++) sketch_bytes += b->sketches[row].len;
    recruit_if_due(w, b->rows * ROWS_PER_AGGREGATE + sketch_bytes / SKETCH_BYTES_PER_ROW);
    return feed_sink(w, b, selection_of_all(b->rows), err);
}

bool scan_worker_flush(scan_worker *w, error *err) {
    if (record_block_count(&w->pending) == 0) return buffer_ok(&w->pending.rows, err);
    bool ok = give_pending(w, err);
    record_block_clear(&w->pending);
    return ok;
}

void scan_worker_discard(scan_worker *w) { record_block_clear(&w->pending); }

/* Flushes unless the pending block can take one more row, or one more aggregate. */
static bool make_room(scan_worker *w, bool for_aggregate, error *err) {
    bool has_aggregates = w->pending.aggregates.len > 0;
    if (has_aggregates == for_aggregate && !record_block_is_full(&w->pending)) return true;
    return scan_worker_flush(w, err);
}

bool scan_worker_give_row(scan_worker *w, const record *row, uint64_t seq, record_lifetime lifetime, error *err) {
    if (!scan_covers(&w->scan, row->time_ns)) return true;
    if (w->request->role && span_role_of(row) != w->request->role) return true;
    if (!make_room(w, false, err)) return false;
    record_block_add(&w->pending, row, seq, lifetime);
    return true;
}

static void estimate_apdex(stored_aggregate *stored, int64_t apdex_ns) {
    aggregate *rows = &stored->rows;
    aggregate estimate = {0};
    for (sketch_walk walk = {pb_open(stored->encoded_sketch)}; sketch_next(&walk);) {
        double middle = sketch_middle(walk.bucket);
        int64_t duration_ns = middle >= (double)rows->max_ns ? rows->max_ns : MAX((int64_t)middle, rows->min_ns);
        aggregate_add_span(&estimate, duration_ns, stored->group_key->failed, apdex_ns, walk.count);
    }
    rows->satisfied = estimate.satisfied;
    rows->tolerating = estimate.tolerating;
}

/* A page of history has no weights for spans that are neither endpoints nor tasks. Each then stands only for itself. */
static void make_up_for_missing_weight(scan_worker *w, stored_aggregate *stored) {
    uint64_t least = stored->rows.count * WEIGHT_OF_ONE;
    if (w->scan.signal != SIGNAL_SPANS || !(stored->group_key->marks & MARK_SAMPLED) || stored->rows.weight >= least)
        return;
    stored->rows.weight = least;
    w->caveats.evicted_until_ns = MAX(w->caveats.evicted_until_ns, stored->group_key->time_ns + 1);
}

bool scan_worker_give_aggregate(scan_worker *w, stored_aggregate *stored, error *err) {
    const block_spec *spec = w->team->spec;
    const block_request *request = w->request;
    assert(request->aggregates != AGGREGATES_NONE);
    if (request->apdex_ns && request->apdex_ns != stored->apdex_ns) {
        estimate_apdex(stored, request->apdex_ns);
        w->caveats.apdex_estimated = true;
    }
    if (request->aggregates == AGGREGATES_WEIGHTS) make_up_for_missing_weight(w, stored);
    if (!spec->aggregate_sink) {
        if (!make_room(w, true, err)) return false;
        record_block_add_aggregate(&w->pending, stored->group_key, stored->lifetime, &stored->rows,
                                   request->wants_sketch ? stored->encoded_sketch : SLICE(""), stored->sketch_lasts);
        return true;
    }
    bool is_locked = lock_sink(w->team);
    bool ok =
        spec->aggregate_sink->add(spec->aggregate_sink, stored->group_key, &stored->rows, stored->encoded_sketch, err);
    if (is_locked) mutex_unlock(&w->team->lock);
    return ok;
}

/* ---- The team ---- */

static bool run_worker(void *context, parallel *threads, unsigned number, error *err) {
    scan_team *team = context;
    if (number == 0) team->threads = threads;
    scan_worker w = {.number = number, .scan = *team->scan, .request = &team->spec->request, .team = team};
    w.scan.caveats = &w.caveats;
    matcher_init(&w.matcher, w.scan.filter, w.scan.memory, w.scan.cancel);
    record_block_init(&w.pending, w.scan.signal, w.scan.memory);

    bool ok = team->work(team->context, &w, err) && matcher_ok(&w.matcher, err);
    assert(!ok || record_block_count(&w.pending) == 0);

    record_block_free(&w.pending);
    matcher_free(&w.matcher);
    mutex_lock(&team->lock);
    scan_caveats_add(team->scan->caveats, &w.caveats);
    mutex_unlock(&team->lock);
    return ok;
}

static unsigned count_workers_max(const scan *s) {
    if (s->keys) return 1; /* That sink is for one thread. */
    if (!s->memory) return PARALLEL_WORKERS_MAX;
    return (unsigned)CLAMP(account_room(s->memory) / BYTES_PER_WORKER, 1, PARALLEL_WORKERS_MAX);
}

/* Replaces the message of a timeout with one that says how far the scan got, and what would help. */
static void explain_timeout(const scan *s, scan_extent extent, uint64_t rows_done, error *err) {
    double share = MIN((double)rows_done / (double)extent.rows, 0.99);
    int64_t range_ns = MIN(extent.max_ns, s->to_ns) - MAX(extent.min_ns, s->from_ns);
    int64_t reached_ns = (int64_t)(share * (double)range_ns);
    int64_t unit_ns = reached_ns >= 2 * HOUR_NS ? HOUR_NS : reached_ns >= 2 * MINUTE_NS ? MINUTE_NS : SECOND_NS;
    char shorter[UNITS_TEXT_MAX];
    error_set(err, ERR_TIMEOUT,
              "the query passed its deadline after %d%% of the %" PRIu64 " rows in its range; narrow the time range to "
              "under %s, or filter by a rare word or value, which lets the index skip rows",
              (int)(share * 100), extent.rows, units_format_duration(shorter, MAX(reached_ns / unit_ns, 1) * unit_ns));
}

bool scan_workers_run(const scan *s, const block_spec *spec, scan_extent extent, bool may_share, scan_work *work,
                      void *context, error *err) {
    scan_team team = {
        .scan = s, .spec = spec, .work = work, .context = context, .workers_max = may_share ? count_workers_max(s) : 1};
    mutex_init(&team.lock);
    bool ok = parallel_run(run_worker, &team, err);
    mutex_destroy(&team.lock);
    if (!ok && err->kind == ERR_TIMEOUT && extent.rows) explain_timeout(s, extent, team.rows_done, err);
    return ok;
}
