#include "store/native/segment_queue.h"

typedef struct {
    segment_cursor cursor;
    atomic_bool is_finished; /* Nothing is left to take, though others may still be reading what they took. */
} segment_share;

static segment_share *share_at(const segment_queue *q, size_t i) { return &BUFFER_ITEMS(&q->shares, segment_share)[i]; }

bool segment_queue_init(segment_queue *q, native_store *store, const view *v, const scan *asked, error *err) {
    *q = (segment_queue){.store = store, .view = v, .shares.account = asked->memory};
    size_t size = view_segment_count(v) * sizeof(segment_share);
    if (size && buffer_extend(&q->shares, size)) memset(q->shares.data, 0, size);
    return buffer_ok(&q->shares, err);
}

void segment_queue_free(segment_queue *q) { buffer_free(&q->shares); }

/* The rows that were summarised or ruled out count as done too. */
static void finish(segment_queue *q, size_t i, scan_worker *w) {
    segment_share *share = share_at(q, i);
    if (atomic_exchange(&share->is_finished, true)) return;
    uint64_t rows = view_rows_in_range(view_segment(q->view, i), &w->scan);
    uint64_t read = atomic_load(&share->cursor.rows_read);
    scan_worker_count_done(w, rows - MIN(read, rows));
}

void segment_queue_drop_covered(segment_queue *q, const segment *rollup, scan_worker *w) {
    assert(segment_is_rollup(rollup) && q->taken == 0);
    for (size_t i = 0; i < view_segment_count(q->view); i++) {
        if (segment_rollup_covers(rollup, view_segment(q->view, i))) finish(q, i, w);
    }
}

/* Damage that was found in a row group costs only that one, so the task is run again for the rest. */
static bool run_task(segment_queue *q, size_t i, segment_reader *r, scan_worker *w, segment_task *task, void *context,
                     error *err) {
    segment_share *share = share_at(q, i);
    while (!atomic_load(&share->is_finished)) {
        size_t taken_before = atomic_load(&share->cursor.groups_taken);
        if (!scan_worker_check(w, err)) return false;
        bool ok = task(context, r, view_segment(q->view, i), &share->cursor, w, err);
        if (!ok && !view_skip_damage(q->store, r, err)) return false;
        if (ok || atomic_load(&share->cursor.groups_taken) == taken_before) finish(q, i, w);
    }
    return true;
}

bool segment_queue_take_all(segment_queue *q, segment_reader *r, scan_worker *w, segment_task *task, void *context,
                            error *err) {
    for (size_t i; (i = atomic_fetch_add(&q->taken, 1)) < view_segment_count(q->view);) {
        if (!run_task(q, i, r, w, task, context, err)) return false;
    }
    return true;
}

bool segment_queue_join_all(segment_queue *q, segment_reader *r, scan_worker *w, segment_task *task, void *context,
                            error *err) {
    for (size_t i = 0; i < view_segment_count(q->view); i++) {
        if (!run_task(q, i, r, w, task, context, err)) return false;
    }
    return true;
}
