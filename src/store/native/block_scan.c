/* A scan of blocks, on as many cores as are idle. Its workers share one view, and go through three stages:
 *
 * 1. The batches of the head, which are then released, so that a slow query keeps no memory that ingest waits for.
 * 2. The rollups. One worker reads them all, and the others wait, since they decide which segments are left.
 * 3. The segments, the newest first. */
#include "store/native/scans.h"

#include "store/native/segment_queue.h"

typedef struct {
    native_store *store;
    view view;
    atomic_size_t batches_taken, batches_done;
    mutex rollup_lock;
    bool rollups_are_read; /* The lock guards it. */
    segment_queue segments;
} block_scan;

/* ---- The head ---- */

static bool give_batch(scan_worker *w, const batch *b, error *err) {
    for (size_t row = 0; row < b->count; row++) {
        if (!scan_worker_give_row(w, &b->records[row], batch_seq(b, row), LASTS_WHOLE, err)) return false;
    }
    scan_worker_count_done(w, b->count);
    return true;
}

/* A worker's rows wait in its block until it is flushed, so the batches are released by the last to do that. After a
 * failure they stay until the view is closed. */
static bool read_head(block_scan *s, scan_worker *w, error *err) {
    size_t count = view_batch_count(&s->view), own = 0;
    for (size_t taken; (taken = atomic_fetch_add(&s->batches_taken, 1)) < count; own++) {
        if (!give_batch(w, view_batch(&s->view, count - 1 - taken), err)) return false;
    }
    if (!scan_worker_flush(w, err)) return false;
    if (own && atomic_fetch_add(&s->batches_done, own) + own == count) view_release_batches(&s->view);
    return true;
}

/* ---- Rollups and segments ---- */

static bool read_rollup(block_scan *s, segment_reader *r, const segment *rollup, scan_worker *w, error *err) {
    bool answers;
    if (!segment_load_rollup(r, rollup, w->request, &answers, err)) return view_skip_damage(s->store, r, err);
    if (!answers) return true;
    segment_queue_drop_covered(&s->segments, rollup, w);
    return segment_scan_rollup(r, w, err);
}

static bool read_rollups(block_scan *s, segment_reader *r, scan_worker *w, error *err) {
    bool ok = true;
    mutex_lock(&s->rollup_lock);
    for (size_t i = 0; ok && !s->rollups_are_read && i < segments_count(&s->view.rollups); i++)
        ok = read_rollup(s, r, segments_at(&s->view.rollups, i), w, err);
    s->rollups_are_read = true;
    mutex_unlock(&s->rollup_lock);
    return ok;
}

static bool read_segment(void *context, segment_reader *r, const segment *from, segment_cursor *cursor, scan_worker *w,
                         error *err) {
    (void)context;
    return segment_scan_blocks(r, from, cursor, w, err);
}

static bool work(void *context, scan_worker *w, error *err) {
    block_scan *s = context;
    if (!read_head(s, w, err)) return false;
    segment_reader *r = segment_reader_create(&w->scan);
    if (!r) return error_no_memory(err);
    bool ok = read_rollups(s, r, w, err) && segment_queue_take_all(&s->segments, r, w, read_segment, NULL, err) &&
              segment_queue_join_all(&s->segments, r, w, read_segment, NULL, err);
    return segment_reader_finish(r, ok, err);
}

static bool run(block_scan *s, const scan *asked, const block_spec *spec, error *err) {
    view_purpose purpose = block_request_fits_groups(&spec->request, asked->signal) ? VIEW_COUNTS : VIEW_ROWS;
    store_lock_acquire(&s->store->lock);
    bool ok = view_open(&s->view, s->store, asked, purpose, err);
    store_lock_release(&s->store->lock);
    if (!ok) return false;
    view_add_caveats(&s->view, asked->caveats);
    view_sort_segments(&s->view, false);
    s->rollups_are_read = asked->keys != NULL; /* A page of history is made from the segments themselves. */
    return segment_queue_init(&s->segments, s->store, &s->view, asked, err) &&
           scan_workers_run(asked, spec, view_extent(&s->view, asked), true, work, s, err);
}

bool native_scan_blocks(engine *e, const scan *asked, const block_spec *spec, error *err) {
    block_scan s = {.store = native_store_of(e)};
    mutex_init(&s.rollup_lock);
    bool ok = run(&s, asked, spec, err);
    segment_queue_free(&s.segments);
    view_close(&s.view);
    mutex_destroy(&s.rollup_lock);
    return ok;
}
