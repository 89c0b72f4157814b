/* A scan takes references to the batches and segments that it needs. It reads the batches first and lets go of them,
 * because a slow query must not keep memory that ingest is waiting for. */
#include "store/native/view.h"

#define ROWS_BETWEEN_CHECKS 4096

typedef struct {
    store *store;
    view parts;
    segment_reader reader;
} reading;

/* Must be closed even if it fails. */
static bool reading_open(reading *r, engine *e, const scan *asked, view_purpose purpose, error *err) {
    r->store = CONTAINER_OF(e, store, base);
    segment_reader_init(&r->reader, asked, &r->store->reader);
    mutex_lock(&r->store->lock);
    bool ok = view_open(&r->parts, r->store, asked, purpose, err);
    mutex_unlock(&r->store->lock);
    view_add_caveats(&r->parts, asked->caveats);
    return ok;
}

static size_t batch_count(const reading *r) { return view_batch_count(&r->parts); }
static const batch *batch_at(const reading *r, size_t i) { return view_batch(&r->parts, i); }
static size_t segment_count(const reading *r) { return segments_count(&r->parts.segments); }
static const segment *segment_at(const reading *r, size_t i) { return segments_at(&r->parts.segments, i); }
static bool survive(reading *r, const error *err) { return view_survive(r->store, &r->reader, err); }

static bool reading_close(reading *r, bool ok, error *err) {
    ok = segment_reader_finish(&r->reader, ok, err);
    view_close(&r->parts);
    return ok;
}

static bool may_go_on(const scan *asked, size_t row, error *err) {
    return row % ROWS_BETWEEN_CHECKS != 0 || cancel_check(asked->cancel, err);
}

static bool aggregate_rollup(reading *r, const segment *rollup, aggregate_spec *spec, error *err) {
    bool answers;
    if (!segment_load_rollup(&r->reader, rollup, spec->role, &answers, err)) return survive(r, err);
    if (!answers) return true;
    view_drop_covered(&r->parts, rollup);
    return segment_scan_rollup(&r->reader, spec, err);
}

bool store_scan_aggregates(engine *e, const scan *asked, aggregate_spec *spec, error *err) {
    reading r;
    bool ok = reading_open(&r, e, asked, VIEW_COUNTS, err);
    for (size_t i = 0; ok && i < batch_count(&r); i++) {
        const batch *b = batch_at(&r, i);
        for (size_t row = 0; ok && row < b->count; row++)
            ok = may_go_on(asked, row, err) && feed_aggregate(&r.reader.feed, spec, &b->records[row], err);
    }
    view_release_batches(&r.parts);
    for (size_t i = 0; ok && spec->kind != AGGREGATE_FOR_HISTORY && i < segments_count(&r.parts.rollups); i++)
        ok = aggregate_rollup(&r, segments_at(&r.parts.rollups, i), spec, err);
    for (size_t i = 0; ok && i < segment_count(&r); i++)
        ok = segment_scan_aggregates(&r.reader, segment_at(&r, i), spec, err) || survive(&r, err);
    return reading_close(&r, ok, err);
}

static int by_newest_row(const void *a, const void *b) {
    return COMPARE((*(segment *const *)b)->facts.max_ns, (*(segment *const *)a)->facts.max_ns);
}

bool store_scan_exceptions(engine *e, const scan *asked, exception_spec *spec, error *err) {
    reading r;
    bool ok = reading_open(&r, e, asked, VIEW_EXCEPTIONS, err);
    for (size_t i = 0; ok && i < batch_count(&r); i++) {
        const batch *b = batch_at(&r, i);
        for (size_t row = 0; ok && row < b->count; row++)
            ok = may_go_on(asked, row, err) && feed_exceptions(&r.reader.feed, spec, &b->records[row], err);
    }
    view_release_batches(&r.parts);
    /* Sinks keep the latest of what they are given, and so replace less. */
    buffer_sort(&r.parts.segments, sizeof(segment *), by_newest_row);
    for (size_t i = 0; ok && i < segment_count(&r); i++)
        ok = segment_scan_exceptions(&r.reader, segment_at(&r, i), spec, err) || survive(&r, err);
    return reading_close(&r, ok, err);
}

bool store_scan_point_counts(engine *e, const scan *asked, point_count_spec *spec, error *err) {
    reading r;
    bool ok = reading_open(&r, e, asked, VIEW_COUNTS, err);
    for (size_t i = 0; ok && i < batch_count(&r); i++)
        ok = feed_point_counts(&r.reader.feed, spec, batch_at(&r, i), err);
    view_release_batches(&r.parts);
    for (size_t i = 0; ok && i < segment_count(&r); i++)
        ok = segment_scan_point_counts(&r.reader, segment_at(&r, i), spec, err) || survive(&r, err);
    return reading_close(&r, ok, err);
}

bool store_scan_points(engine *e, const scan *asked, point_spec *spec, error *err) {
    reading r;
    bool ok = reading_open(&r, e, asked, point_spec_wants_whole(spec) ? VIEW_ROWS : VIEW_COUNTS, err);
    for (size_t i = 0; ok && i < batch_count(&r); i++) ok = feed_points(&r.reader.feed, spec, batch_at(&r, i), err);
    view_release_batches(&r.parts);
    for (size_t i = 0; ok && i < segment_count(&r); i++)
        ok = segment_scan_points(&r.reader, segment_at(&r, i), spec, err) || survive(&r, err);
    return reading_close(&r, ok, err);
}

/* Gives the sink the head's best rows at once, and leaves them in `best` without a place, for the segments to beat. */
static bool newest_in_head(reading *r, newest *best, record_spec *spec, error *err) {
    const scan *asked = r->reader.feed.scan;
    for (size_t i = 0; i < batch_count(r); i++) {
        const batch *b = batch_at(r, best->oldest_first ? i : batch_count(r) - 1 - i);
        if (b->first_seq + b->count <= spec->first_seq) continue;
        for (size_t passed = 0; passed < b->count && newest_overlaps(best, b->min_time_ns, b->max_time_ns); passed++) {
            size_t row = best->oldest_first ? passed : b->count - 1 - passed;
            row_position position = {b->records[row].time_ns, b->first_seq + row};
            if (!may_go_on(asked, row, err)) return false;
            if (newest_wants(best, position) && match_record(&r->reader.feed.matcher, &b->records[row]))
                newest_add(best, (newest_candidate){position, b, row});
        }
    }
    for (size_t i = 0; i < BUFFER_COUNT(&best->heap, newest_candidate); i++) {
        newest_candidate *c = &BUFFER_ITEMS(&best->heap, newest_candidate)[i];
        if (!spec->sink->add(spec->sink, &((const batch *)c->place)->records[c->row], c->position, err)) return false;
        c->place = NULL;
    }
    return true;
}

static int by_oldest_row(const void *a, const void *b) {
    return COMPARE((*(segment *const *)a)->facts.min_ns, (*(segment *const *)b)->facts.min_ns);
}

static int by_place(const void *left, const void *right) {
    const newest_candidate *a = left, *b = right;
    return a->place != b->place ? COMPARE((uintptr_t)a->place, (uintptr_t)b->place) : COMPARE(a->row, b->row);
}

static bool newest_in_segments(reading *r, newest *best, record_spec *spec, error *err) {
    buffer_sort(&r->parts.segments, sizeof(segment *), best->oldest_first ? by_oldest_row : by_newest_row);
    for (size_t i = 0; i < segment_count(r); i++) {
        const segment *next = segment_at(r, i);
        if (newest_overlaps(best, next->facts.min_ns, next->facts.max_ns) &&
            spec->first_seq < (uint64_t)next->facts.end_seq && !segment_search(&r->reader, next, best, spec, err) &&
            !survive(r, err))
            return false;
    }
    buffer_sort(&best->heap, sizeof(newest_candidate), by_place);
    const newest_candidate *found = BUFFER_ITEMS(&best->heap, newest_candidate);
    for (size_t first = 0, end, count = BUFFER_COUNT(&best->heap, newest_candidate); first < count; first = end) {
        for (end = first; end < count && found[end].place == found[first].place;) end++;
        if (found[first].place && !segment_fetch(&r->reader, found + first, end - first, spec, err) && !survive(r, err))
            return false;
    }
    return buffer_ok(&best->heap, err);
}

bool store_scan_records(engine *e, const scan *asked, record_spec *spec, error *err) {
    reading r;
    newest best = newest_for(spec, asked);
    bool ok = reading_open(&r, e, asked, VIEW_ROWS, err) && newest_in_head(&r, &best, spec, err);
    view_release_batches(&r.parts);
    spec->next_seq = r.parts.next_seq;
    ok = ok && newest_in_segments(&r, &best, spec, err);
    buffer_free(&best.heap);
    return reading_close(&r, ok, err);
}
