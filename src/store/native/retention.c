/* Removes the segments that have expired, and evicts others for the disk limit. store/retention.h decides what leaves
 * and what stays of it. Data leaves in whole segments, so its space really comes back. */
#include "base/units.h"
#include "store/native/maintenance.h"
#include "store/segment/compact/compact.h"

/* See retention_remains_after_failures. */
#define PATIENCE 2

/* ---- Removing segments. `cause` is the setting that the logged line gives as the reason. ---- */

static bool add_gap(change *c, const segment *removed, manifest_gap_cause cause, error *err) {
    manifest_gap gap = {
        .cause = cause, .signal = removed->signal, .project = removed->facts.project, .to_ns = segment_end_ns(removed)};
    return manifest_add_gap(change_manifest(c), gap, err);
}

/* Removes a segment, and leaves nothing of it. */
static bool drop(change *c, segment *listed, error *err) {
    retention_tier tier = segment_set_tier_of(listed);
    if (retention_tier_has_rows(tier) && !add_gap(c, listed, MANIFEST_GAP_ROWS, err)) return false;
    if (retention_tier_has_counts(tier) && !add_gap(c, listed, MANIFEST_GAP_SUMMARIES, err)) return false;
    return change_remove(c, listed, err);
}

static void describe_drops(change *c, size_t count, size_t bytes, const char *cause) {
    char size[UNITS_TEXT_MAX];
    change_describe(c, LOGGER_INFO, "removed %zu old segment%s (%s) for %s", count, count == 1 ? "" : "s",
                    units_format_size(size, bytes), cause);
}

/* Whether `other` may have the failed span of a trace that also has spans in `from`. */
static bool is_neighbour(const segment *from, const segment *other) {
    if (other == from || other->signal != from->signal || other->facts.project != from->facts.project) return false;
    if (!segment_has_rows(other) || atomic_load(&other->health->suspect)) return false;
    return other->facts.max_ns >= from->facts.min_ns - RETENTION_KEEP_REACH_NS &&
           other->facts.min_ns - RETENTION_KEEP_REACH_NS <= from->facts.max_ns;
}

static bool write_kept_rows(native_store *s, const segment *from, error *err) {
    const manifest *m = segment_set_manifest(s->segments);
    buffer neighbours = {0};
    for (size_t i = 0; i < manifest_count(m); i++) {
        const segment *other = manifest_at(m, i);
        if (is_neighbour(from, other)) BUFFER_PUSH(&neighbours, other);
    }
    bool ok = buffer_ok(&neighbours, err) &&
              compact_keep_rows(&s->compactor, from, BUFFER_ITEMS(&neighbours, segment *), segments_count(&neighbours),
                                change_new_segments(s->change), err);
    buffer_free(&neighbours);
    return ok;
}

static bool replace_with_remains(native_store *s, segment *listed, retention_remains remains, error *err) {
    change *c = s->change;
    assert(remains.summary);
    if (!compact_merge_summaries(&s->compactor, &listed, 1, change_new_segments(c), err)) return false;
    if (remains.kept_rows && !write_kept_rows(s, listed, err)) return false;
    return add_gap(c, listed, MANIFEST_GAP_ROWS, err) && change_remove(c, listed, err);
}

static bool space_is_short(native_store *s) {
    store_lock_acquire(&s->lock);
    bool seals_fail = schedule_failure(s->schedule, JOB_SEAL) != NULL;
    store_lock_release(&s->lock);
    return seals_fail || disk_space_needs_eviction(s->space) || !disk_limit_check_min_free(&s->config, &(error){0});
}

/* Removes an ordinary segment. It leaves the `wanted` remains, or less if that keeps failing while space is short. */
static bool remove_rows(native_store *s, segment *listed, retention_remains wanted, const char *cause, error *err) {
    assert(segment_set_tier_of(listed) == TIER_ORDINARY);
    unsigned failures = space_is_short(s) ? listed->removal_failures : 0;
    retention_remains remains = retention_remains_after_failures(wanted, failures, PATIENCE);

    char size[UNITS_TEXT_MAX], until[UNITS_TEXT_MAX];
    change_describe(s->change, remains.summary ? LOGGER_INFO : LOGGER_WARN,
                    "removed %s of %s from before %s, for %s; %s", units_format_size(size, (size_t)listed->facts.bytes),
                    signal_name(listed->signal), units_format_time(until, listed->facts.max_ns + 1), cause,
                    remains.summary ? "their summary stays" : "no summary of them could be written");
    if (!remains.summary) return drop(s->change, listed, err);
    if (replace_with_remains(s, listed, remains, err)) return true;
    /* Space that readers hold comes back by itself, so that is no reason to give up any remains. */
    if (!disk_space_was_refused_for_readers(s->space)) listed->removal_failures++;
    return error_wrap(err, "remove old %s for %s", signal_name(listed->signal), cause);
}

/* ---- Expiry ---- */

static int64_t expiry_ns(const native_store *s, const segment *listed) {
    if (segment_is_rollup(listed)) return NEVER_NS; /* It goes with the first of its segments. */
    retention_rule rule = project_list_rule_of(s->projects, listed);
    return retention_expiry_ns(rule, segment_set_tier_of(listed), listed->facts.max_ns);
}

int64_t expiry_next_ns(const native_store *s) {
    const manifest *m = segment_set_manifest(s->segments);
    int64_t next_ns = NEVER_NS;
    for (size_t i = 0; i < manifest_count(m); i++) {
        int64_t its_ns = expiry_ns(s, manifest_at(m, i));
        next_ns = MIN(next_ns, its_ns);
    }
    return next_ns;
}

static retention_remains remains_of_expiry(const native_store *s, const segment *listed, int64_t now_ns) {
    retention_rule rule = project_list_rule_of(s->projects, listed);
    return retention_remains_of_expiry(rule, segment_set_tier_of(listed), listed->facts.max_ns, now_ns);
}

static void remove_obsolete_gaps(const native_store *s, int64_t now_ns) {
    manifest *next = change_manifest(s->change);
    for (size_t i = manifest_gap_count(next); i-- > 0;) {
        const manifest_gap *gap = manifest_gap_at(next, i);
        retention_rule rule =
            retention_rule_for(&s->config, project_list_in_force(s->projects), gap->project, gap->signal);
        bool is_old_damage =
            gap->cause == MANIFEST_GAP_DAMAGE && gap->to_ns <= retention_damage_horizon_ns(rule, now_ns);
        if (rule.is_deleted || is_old_damage) manifest_remove_gap(next, i);
    }
}

/* The oldest goes first, but one that keeps failing does not hold up the others. */
static bool expires_before(const segment *a, const segment *b) {
    if (a->removal_failures != b->removal_failures) return a->removal_failures < b->removal_failures;
    return a->facts.max_ns < b->facts.max_ns;
}

/* Dropping is cheap, so all the segments that leave nothing go at once. Only when there are none is one summarised. */
bool expiry_step(native_store *s, error *err) {
    const manifest *m = segment_set_manifest(s->segments);
    int64_t now_ns = retention_now_ns(&s->config);
    size_t dropped = 0, dropped_bytes = 0;
    segment *to_summarise = NULL;
    for (size_t i = 0; i < manifest_count(m); i++) {
        segment *listed = manifest_at(m, i);
        if (expiry_ns(s, listed) > now_ns) continue;
        if (remains_of_expiry(s, listed, now_ns).summary) {
            if (!to_summarise || expires_before(listed, to_summarise)) to_summarise = listed;
            continue;
        }
        if (!drop(s->change, listed, err)) return false;
        dropped++;
        dropped_bytes += (size_t)listed->facts.bytes;
    }
    remove_obsolete_gaps(s, now_ns);
    if (dropped) {
        describe_drops(s->change, dropped, dropped_bytes, "retention");
        return true;
    }
    if (!to_summarise) return true;
    return remove_rows(s, to_summarise, remains_of_expiry(s, to_summarise, now_ns), "retention", err);
}

/* ---- Eviction ---- */

static segment *oldest_of_tier(const manifest *m, retention_tier tier) {
    segment *oldest = NULL;
    for (size_t i = 0; i < manifest_count(m); i++) {
        segment *listed = manifest_at(m, i);
        if (segment_is_rollup(listed) || segment_set_tier_of(listed) != tier) continue;
        if (!oldest || listed->facts.max_ns < oldest->facts.max_ns) oldest = listed;
    }
    return oldest;
}

bool eviction_step(native_store *s, error *err) {
    if (!disk_space_needs_eviction(s->space)) return true;
    retention_tier tier = retention_tier_to_evict(&s->config, segment_set_totals(s->segments)->usage);
    segment *oldest = oldest_of_tier(segment_set_manifest(s->segments), tier);
    assert(oldest); /* Segments take space, and no rollup is without the segments that it covers. */
    retention_remains remains = retention_remains_of_eviction(tier);
    if (remains.summary) return remove_rows(s, oldest, remains, "--disk-limit", err);
    describe_drops(s->change, 1, (size_t)oldest->facts.bytes, "--disk-limit");
    return drop(s->change, oldest, err);
}
