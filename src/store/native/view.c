#include "store/native/view.h"

#include "store/native/maintenance.h"
#include "store/summary/group_filter.h"

static void add_batches(view *v, head_list unsealed, const scan *asked, view_purpose purpose) {
    /* A span's event has a time of its own, which may lie outside those of its batch. */
    bool takes_any_time = purpose == VIEW_EXCEPTIONS && asked->signal == SIGNAL_SPANS;
    for (size_t i = 0; i < unsealed.count; i++) {
        batch *b = unsealed.entries[i].rows;
        if (b->project != asked->project) continue;
        if (!takes_any_time && !scan_overlaps(asked, b->min_time_ns, b->max_time_ns)) continue;
        if (BUFFER_PUSH(&v->batches, b)) batch_retain(b);
    }
}

static bool overlaps(const segment *listed, const scan *asked, view_purpose purpose) {
    const segment_facts *facts = &listed->facts;
    if (purpose != VIEW_EXCEPTIONS) return scan_overlaps(asked, facts->min_ns, facts->max_ns);
    return facts->exceptions && scan_overlaps(asked, facts->exceptions_min_ns, facts->exceptions_max_ns);
}

static bool rollup_may_answer(const native_store *s, const segment *rollup, const scan *asked) {
    const segment_facts *facts = &rollup->facts;
    /* Nearly all of its rows are of its last day. */
    level_piece day = {MAX(facts->min_ns, facts->max_ns / DAY_NS * DAY_NS), facts->max_ns + 1};
    if (!level_piece_fits(&day, asked->from_ns, asked->to_ns, asked->step_ns)) return false;
    /* It may have been made when there was more memory to read it in. */
    if ((size_t)facts->merge_bytes > maintenance_summary_memory_max(s)) return false;
    return !atomic_load(&rollup->health->suspect);
}

static void add_segments(view *v, const native_store *s, const scan *asked, view_purpose purpose, bool needs_rows) {
    const manifest *m = segment_set_manifest(s->segments);
    segment_kind remains = needs_rows ? SEGMENT_KEPT : SEGMENT_SUMMARY_ONLY;
    bool takes_rollups = purpose == VIEW_COUNTS && !needs_rows;
    for (size_t i = 0; i < manifest_count(m); i++) {
        segment *listed = manifest_at(m, i);
        if (listed->signal != asked->signal || listed->facts.project != asked->project) continue;
        if (segment_is_rollup(listed)) {
            if (takes_rollups && rollup_may_answer(s, listed, asked)) segments_add(&v->rollups, listed);
        } else if (listed->facts.kind == SEGMENT_FULL || listed->facts.kind == remains) {
            if (overlaps(listed, asked, purpose)) segments_add(&v->segments, listed);
        }
    }
}

/* `removal` is the cause of the gaps that matter to a scan of rows, or to one of summaries. */
static scan_caveats find_missed(const manifest *m, const scan *asked, manifest_gap_cause removal) {
    scan_caveats missed = {0};
    for (size_t i = 0; i < manifest_gap_count(m); i++) {
        const manifest_gap *gap = manifest_gap_at(m, i);
        if (gap->signal != asked->signal) continue;
        if (gap->project != asked->project && gap->project != MANIFEST_GAP_EVERY_PROJECT) continue;
        if (gap->cause == removal) missed.evicted_until_ns = gap->to_ns;
        if (gap->cause == MANIFEST_GAP_DAMAGE && scan_overlaps(asked, gap->from_ns, gap->to_ns - 1))
            missed.damaged_until_ns = MAX(missed.damaged_until_ns, gap->to_ns);
    }
    return missed;
}

bool view_open(view *v, const native_store *s, const scan *asked, view_purpose purpose, error *err) {
    assert(store_lock_is_held(&s->lock)); /* Otherwise a seal could come between the batches and the segments. */
    bool needs_rows = purpose == VIEW_ROWS || summary_needs_rows(asked->filter, asked->signal);
    *v = (view){.next_seq = head_end_seq(s->head)};
    add_batches(v, head_list_of(s->head, asked->signal), asked, purpose);
    add_segments(v, s, asked, purpose, needs_rows);
    v->missed =
        find_missed(segment_set_manifest(s->segments), asked, needs_rows ? MANIFEST_GAP_ROWS : MANIFEST_GAP_SUMMARIES);
    return buffer_ok(&v->batches, err) && buffer_ok(&v->segments, err) && buffer_ok(&v->rollups, err);
}

void view_close(view *v) {
    view_release_batches(v);
    buffer_free(&v->batches);
    segments_free(&v->segments);
    segments_free(&v->rollups);
}

static int by_newest_row(const void *a, const void *b) {
    return COMPARE((*(segment *const *)b)->facts.max_ns, (*(segment *const *)a)->facts.max_ns);
}

static int by_oldest_row(const void *a, const void *b) {
    return COMPARE((*(segment *const *)a)->facts.min_ns, (*(segment *const *)b)->facts.min_ns);
}

void view_sort_segments(view *v, bool oldest_first) {
    buffer_sort(&v->segments, sizeof(segment *), oldest_first ? by_oldest_row : by_newest_row);
}

uint64_t view_rows_in_range(const segment *listed, const scan *asked) {
    const segment_facts *facts = &listed->facts;
    int64_t inside_ns = MIN(facts->max_ns, asked->to_ns) - MAX(facts->min_ns, asked->from_ns);
    if (inside_ns >= facts->max_ns - facts->min_ns) return (uint64_t)facts->rows;
    return (uint64_t)((double)facts->rows * (double)MAX(inside_ns, 0) / (double)(facts->max_ns - facts->min_ns + 1));
}

static void extend(scan_extent *e, uint64_t rows, int64_t min_ns, int64_t max_ns) {
    e->min_ns = e->max_ns ? MIN(e->min_ns, min_ns) : min_ns;
    e->max_ns = MAX(e->max_ns, max_ns);
    e->rows += rows;
}

scan_extent view_extent(const view *v, const scan *asked) {
    scan_extent all = {0};
    for (size_t i = 0; i < view_batch_count(v); i++) {
        const batch *b = view_batch(v, i);
        if (b) extend(&all, b->count, b->min_time_ns, b->max_time_ns);
    }
    for (size_t i = 0; i < view_segment_count(v); i++) {
        const segment *listed = view_segment(v, i);
        extend(&all, view_rows_in_range(listed, asked), listed->facts.min_ns, listed->facts.max_ns);
    }
    return all;
}

void view_add_caveats(const view *v, scan_caveats *caveats) {
    caveats->evicted_until_ns = MAX(caveats->evicted_until_ns, v->missed.evicted_until_ns);
    caveats->damaged_until_ns = MAX(caveats->damaged_until_ns, v->missed.damaged_until_ns);
}

void view_release_batches(view *v) {
    for (size_t i = 0; i < view_batch_count(v); i++) {
        batch_release(view_batch(v, i));
        BUFFER_ITEMS(&v->batches, batch *)[i] = NULL;
    }
}

bool view_skip_damage(native_store *s, segment_reader *r, const error *err) {
    if (!segment_reader_skip_damage(r, err)) return false;
    store_lock_acquire(&s->lock);
    schedule_request_maintenance(s->schedule);
    store_lock_release(&s->lock);
    return true;
}
