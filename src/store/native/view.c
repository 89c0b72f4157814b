#include "store/native/view.h"

static bool segment_is_wanted(const segment *listed, const scan *asked, bool for_exceptions, segment_kind remains) {
    const segment_facts *facts = &listed->facts;
    if (listed->signal != asked->signal || facts->project != asked->project ||
        (facts->holds != SEGMENT_FULL && facts->holds != remains))
        return false;
    if (!for_exceptions) return scan_overlaps(asked, facts->min_ns, facts->max_ns);
    return facts->exceptions && scan_overlaps(asked, facts->exceptions_min_ns, facts->exceptions_max_ns);
}

/* Nearly all of its rows are of its last day. It may have been made when there was more memory to read it in. */
static bool rollup_is_wanted(const store *s, const segment *listed, const scan *asked) {
    const segment_facts *facts = &listed->facts;
    level_piece day = {MAX(facts->min_ns, facts->max_ns / DAY_NS * DAY_NS), facts->max_ns + 1};
    return listed->signal == asked->signal && facts->project == asked->project &&
           level_piece_fits(&day, asked->from_ns, asked->to_ns, asked->step_ns) &&
           (size_t)facts->merge_bytes <= merge_summary_weight_max(s) && !atomic_load(&listed->trust->suspect);
}

static void note_gaps(const manifest *m, const scan *asked, gap_cause eviction, scan_caveats *out) {
    for (size_t i = 0; i < manifest_gap_count(m); i++) {
        const gap *g = manifest_gap_at(m, i);
        if (g->signal != asked->signal || (g->project != asked->project && g->project != GAP_EVERY_PROJECT)) continue;
        if (g->cause == eviction) out->evicted_until_ns = g->to_ns;
        if (g->cause == GAP_DAMAGE && scan_overlaps(asked, g->from_ns, g->to_ns - 1))
            out->damaged_until_ns = MAX(out->damaged_until_ns, g->to_ns);
    }
}

bool view_open(view *v, const store *s, const scan *asked, view_purpose purpose, error *err) {
    *v = (view){.next_seq = s->published_seq};
    bool any_time = purpose == VIEW_EXCEPTIONS && asked->signal == SIGNAL_SPANS; /* An event has its own time. */
    const head *h = &s->heads[asked->signal];
    for (size_t i = 0; i < head_count(h); i++) {
        batch *b = head_at(h, i)->rows;
        bool wanted =
            b->project == asked->project && (any_time || scan_overlaps(asked, b->min_time_ns, b->max_time_ns));
        if (wanted && BUFFER_PUSH(&v->batches, b)) batch_retain(b);
    }
    bool needs_rows = purpose == VIEW_ROWS || summary_needs_rows(asked->filter, asked->signal);
    for (size_t i = 0; i < manifest_count(&s->manifest); i++) {
        segment *listed = manifest_at(&s->manifest, i);
        if (segment_is_wanted(listed, asked, purpose == VIEW_EXCEPTIONS,
                              needs_rows ? SEGMENT_KEPT : SEGMENT_SUMMARY_ONLY))
            segments_add(&v->segments, listed);
        if (segment_is_rollup(listed) && purpose == VIEW_COUNTS && !needs_rows && rollup_is_wanted(s, listed, asked))
            segments_add(&v->rollups, listed);
    }
    note_gaps(&s->manifest, asked, needs_rows ? GAP_ROWS : GAP_SUMMARIES, &v->missed);
    return buffer_ok(&v->batches, err) && buffer_ok(&v->segments, err) && buffer_ok(&v->rollups, err);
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

void view_drop_covered(view *v, const segment *rollup) {
    segment **all = BUFFER_ITEMS(&v->segments, segment *);
    size_t kept = 0;
    for (size_t i = 0; i < segments_count(&v->segments); i++) {
        if (segment_rollup_covers(rollup, all[i])) {
            segment_release(all[i]);
        } else {
            all[kept++] = all[i];
        }
    }
    v->segments.len = kept * sizeof *all;
}

void view_close(view *v) {
    view_release_batches(v);
    buffer_free(&v->batches);
    segments_free(&v->segments);
    segments_free(&v->rollups);
}

bool view_survive(store *s, segment_reader *r, const error *err) {
    if (!segment_reader_skip_damage(r, err)) return false;
    mutex_lock(&s->lock);
    s->upkeep_wanted = true;
    pthread_cond_signal(&s->wake_sealer);
    mutex_unlock(&s->lock);
    return true;
}
