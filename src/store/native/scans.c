/* A scan takes a view of the batches and segments that it needs. It reads the batches first and releases them, because
 * a slow query must not keep memory that ingest is waiting for. A damaged segment is skipped, with a caveat. */
#include "store/native/scans.h"

#include "store/native/segment_queue.h"

#define ROWS_BETWEEN_CHECKS 4096

typedef struct {
    native_store *store;
    const scan *asked;
    view view;
    segment_reader *reader;
    feed *feed; /* The reader's, through which the rows of batches go too. */
} scan_state;

/* Call scan_end even if this fails. */
static bool scan_begin(scan_state *st, engine *e, const scan *asked, view_purpose purpose, error *err) {
    native_store *s = native_store_of(e);
    st->store = s;
    st->asked = asked;
    st->reader = segment_reader_create(asked);
    store_lock_acquire(&s->lock);
    bool ok = view_open(&st->view, s, asked, purpose, err);
    store_lock_release(&s->lock);
    view_add_caveats(&st->view, asked->caveats);
    if (!st->reader) return error_no_memory(err);
    st->feed = segment_reader_feed(st->reader);
    return ok;
}

/* `ok` says whether the scan has succeeded so far. */
static bool scan_end(scan_state *st, bool ok, error *err) {
    if (st->reader) ok = segment_reader_finish(st->reader, ok, err);
    view_close(&st->view);
    return ok;
}

static bool skip_damage(scan_state *st, const error *err) { return view_skip_damage(st->store, st->reader, err); }

/* Fails if the scan has been cancelled, which it looks at only for some rows. */
static bool may_go_on(const scan *asked, size_t row, error *err) {
    if (row % ROWS_BETWEEN_CHECKS != 0) return true;
    return cancel_check(asked->cancel, err);
}

/* ---- Exceptions ---- */

static bool read_exceptions(scan_state *st, exception_spec *spec, error *err) {
    const scan *asked = st->asked;
    for (size_t i = 0; i < view_batch_count(&st->view); i++) {
        const batch *b = view_batch(&st->view, i);
        for (size_t row = 0; row < b->count; row++) {
            if (!may_go_on(asked, row, err)) return false;
            if (!feed_exceptions(st->feed, spec, &b->records[row], err)) return false;
        }
    }
    view_release_batches(&st->view);
    /* Sinks keep the latest of what they are given, so they replace less if that comes first. */
    view_sort_segments(&st->view, false);
    for (size_t i = 0; i < view_segment_count(&st->view); i++) {
        if (segment_scan_exceptions(st->reader, view_segment(&st->view, i), spec, err)) continue;
        if (!skip_damage(st, err)) return false;
    }
    return true;
}

bool native_scan_exceptions(engine *e, const scan *asked, exception_spec *spec, error *err) {
    scan_state st;
    bool ok = scan_begin(&st, e, asked, VIEW_EXCEPTIONS, err) && read_exceptions(&st, spec, err);
    return scan_end(&st, ok, err);
}

/* ---- Metrics ---- */

static bool read_point_counts(scan_state *st, point_count_spec *spec, error *err) {
    for (size_t i = 0; i < view_batch_count(&st->view); i++) {
        if (!feed_point_counts(st->feed, spec, view_batch(&st->view, i), err)) return false;
    }
    view_release_batches(&st->view);
    for (size_t i = 0; i < view_segment_count(&st->view); i++) {
        if (segment_scan_point_counts(st->reader, view_segment(&st->view, i), spec, err)) continue;
        if (!skip_damage(st, err)) return false;
    }
    return true;
}

bool native_scan_point_counts(engine *e, const scan *asked, point_count_spec *spec, error *err) {
    scan_state st;
    bool ok = scan_begin(&st, e, asked, VIEW_COUNTS, err) && read_point_counts(&st, spec, err);
    return scan_end(&st, ok, err);
}

static bool read_points(scan_state *st, point_spec *spec, error *err) {
    for (size_t i = 0; i < view_batch_count(&st->view); i++) {
        if (!feed_points(st->feed, spec, view_batch(&st->view, i), err)) return false;
    }
    view_release_batches(&st->view);
    for (size_t i = 0; i < view_segment_count(&st->view); i++) {
        if (segment_scan_points(st->reader, view_segment(&st->view, i), spec, err)) continue;
        if (!skip_damage(st, err)) return false;
    }
    return true;
}

bool native_scan_points(engine *e, const scan *asked, point_spec *spec, error *err) {
    scan_state st;
    view_purpose purpose = point_spec_wants_whole(spec) ? VIEW_ROWS : VIEW_COUNTS;
    bool ok = scan_begin(&st, e, asked, purpose, err) && read_points(&st, spec, err);
    return scan_end(&st, ok, err);
}

/* ---- Records. A search first finds the positions of the best rows, and then reads only those whole. ---- */

static bool search_batches(scan_state *st, newest *best, const record_spec *spec, error *err) {
    const scan *asked = st->asked;
    size_t count = view_batch_count(&st->view);
    for (size_t i = 0; i < count; i++) {
        const batch *b = view_batch(&st->view, best->oldest_first ? i : count - 1 - i);
        if (b->first_seq + b->count <= spec->first_seq) continue;
        for (size_t passed = 0; passed < b->count && newest_overlaps(best, b->min_time_ns, b->max_time_ns); passed++) {
            size_t row = best->oldest_first ? passed : b->count - 1 - passed;
            row_position position = {b->records[row].time_ns, b->first_seq + row};
            if (!may_go_on(asked, row, err)) return false;
            if (newest_wants(best, position) && match_record(&st->feed->matcher, &b->records[row]))
                newest_add(best, (newest_candidate){.position = position, .place = b, .row = row});
        }
    }
    return true;
}

/* Gives the sink the best rows of the batches at once, so that those can be released. The rows stay in `best` without a
 * place, as the positions that rows of segments have to beat. */
static bool deliver_from_batches(newest *best, record_spec *spec, error *err) {
    for (size_t i = 0; i < BUFFER_COUNT(&best->heap, newest_candidate); i++) {
        newest_candidate *found = &BUFFER_ITEMS(&best->heap, newest_candidate)[i];
        const batch *b = found->place;
        if (!spec->sink->add(spec->sink, &b->records[found->row], found->position, err)) return false;
        found->place = NULL;
    }
    return true;
}

typedef struct {
    segment_queue segments;
    record_search search;
} shared_search;

static bool search_segment(void *context, segment_reader *r, const segment *from, segment_cursor *cursor,
                           scan_worker *w, error *err) {
    return segment_search(r, from, cursor, &((shared_search *)context)->search, w, err);
}

/* The nearest segment is the likeliest to end the search, so all workers keep to the same one. */
static bool work_on_search(void *context, scan_worker *w, error *err) {
    segment_reader *r = segment_reader_create(&w->scan);
    if (!r) return error_no_memory(err);
    bool ok = segment_queue_join_all(&((shared_search *)context)->segments, r, w, search_segment, context, err);
    return segment_reader_finish(r, ok, err);
}

static bool search_segments(scan_state *st, newest *best, error *err) {
    if (view_segment_count(&st->view) == 0) return true;
    view_sort_segments(&st->view, best->oldest_first);
    shared_search s;
    record_search_init(&s.search, best);
    block_spec spec = {.sink = &s.search.sink};
    bool ok = segment_queue_init(&s.segments, st->store, &st->view, st->asked, err) &&
              scan_workers_run(st->asked, &spec, view_extent(&st->view, st->asked), true, work_on_search, &s, err);
    segment_queue_free(&s.segments);
    record_search_free(&s.search);
    return ok;
}

static int by_place(const void *left, const void *right) {
    const newest_candidate *a = left, *b = right;
    if (a->place != b->place) return COMPARE((uintptr_t)a->place, (uintptr_t)b->place);
    return COMPARE(a->row, b->row);
}

/* Reads the best rows whole, one segment at a time. */
static bool deliver_from_segments(scan_state *st, newest *best, record_spec *spec, error *err) {
    buffer_sort(&best->heap, sizeof(newest_candidate), by_place);
    const newest_candidate *found = BUFFER_ITEMS(&best->heap, newest_candidate);
    size_t count = BUFFER_COUNT(&best->heap, newest_candidate);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && found[end].place == found[first].place) end++;
        if (!found[first].place) continue;
        if (segment_fetch(st->reader, found + first, end - first, spec, err)) continue;
        if (!skip_damage(st, err)) return false;
    }
    return buffer_ok(&best->heap, err);
}

static bool read_records(scan_state *st, newest *best, record_spec *spec, error *err) {
    if (!search_batches(st, best, spec, err) || !deliver_from_batches(best, spec, err)) return false;
    view_release_batches(&st->view);
    return search_segments(st, best, err) && deliver_from_segments(st, best, spec, err);
}

bool native_scan_records(engine *e, const scan *asked, record_spec *spec, error *err) {
    scan_state st;
    newest best = newest_for(spec, asked);
    bool ok = scan_begin(&st, e, asked, VIEW_ROWS, err) && read_records(&st, &best, spec, err);
    spec->next_seq = st.view.next_seq;
    buffer_free(&best.heap);
    return scan_end(&st, ok, err);
}
