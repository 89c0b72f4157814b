#include "store/native/segment_set.h"

#include <stdlib.h>

struct segment_set {
    const store_lock *lock;
    manifest manifest;
    segment_totals totals;
};

segment_set *segment_set_create(const store_lock *lock) {
    segment_set *set = calloc(1, sizeof *set);
    if (set) set->lock = lock;
    return set;
}

void segment_set_destroy(segment_set *set) {
    if (!set) return;
    manifest_free(&set->manifest);
    free(set);
}

const manifest *segment_set_manifest(const segment_set *set) {
    assert(store_lock_may_read(set->lock));
    return &set->manifest;
}

const segment_totals *segment_set_totals(const segment_set *set) {
    assert(store_lock_may_read(set->lock));
    return &set->totals;
}

retention_tier segment_set_tier_of(const segment *listed) {
    switch ((segment_kind)listed->facts.kind) {
    case SEGMENT_FULL: return TIER_ORDINARY;
    case SEGMENT_KEPT: return TIER_KEPT;
    case SEGMENT_SUMMARY_ONLY: return TIER_SUMMARY;
    case SEGMENT_ROLLUP: break;
    }
    UNREACHABLE();
}

static void count_segment(segment_totals *totals, const segment *listed) {
    size_t bytes = (size_t)listed->facts.bytes;
    totals->bytes += bytes;
    if (segment_is_rollup(listed)) return;
    totals->segments++;
    if (segment_has_rows(listed)) totals->rows[listed->signal] += (uint64_t)listed->facts.rows;
    retention_usage_add(&totals->usage, segment_set_tier_of(listed), bytes);
}

/* Damage to the WAL leaves a gap for each signal, of which only one counts. */
static bool counts_as_loss(const manifest_gap *gap) {
    return gap->cause == MANIFEST_GAP_DAMAGE && (gap->segment || gap->signal == SIGNAL_SPANS);
}

void segment_set_swap(segment_set *set, manifest *next) {
    assert(store_lock_may_change(set->lock));
    SWAP(set->manifest, *next);
    const manifest *m = &set->manifest;
    set->totals = (segment_totals){0};
    for (size_t i = 0; i < manifest_count(m); i++) count_segment(&set->totals, manifest_at(m, i));
    for (size_t i = 0; i < manifest_gap_count(m); i++) {
        if (counts_as_loss(manifest_gap_at(m, i))) set->totals.losses++;
    }
}
