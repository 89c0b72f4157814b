/* Data leaves in whole segments, so its space really comes back. Rows leave first, and a summary of them stays. When it
 * is the disk limit that takes them, and not their age, the rows worth keeping stay too. docs/storage.md */
#include <math.h>

#include "base/units.h"
#include "store/native/native_store.h"
#include "store/segment/compact/compact.h"

/* While room is short, ever less is saved from a segment that has to go and that has failed to so often. */
#define FAILURES_WITHOUT_KEEPING 2
#define FAILURES_WITHOUT_SUMMARY 4

static int64_t row_retention(const store *s, int64_t project, int64_t signal) {
    return retention_of_rows(&s->config, &s->projects, project, signal);
}

static int64_t summary_retention(const store *s, int64_t project, int64_t signal) {
    return retention_of_summaries(&s->config, &s->projects, project, signal);
}

int64_t retention_of(const store *s, const segment *listed) {
    return (segment_has_rows(listed) ? row_retention : summary_retention)(s, listed->facts.project, listed->signal);
}

static int64_t expiry_ns(const store *s, const segment *listed) {
    if (segment_is_rollup(listed)) return NEVER_NS; /* It goes with the first of its segments. */
    return retention_is_deleted(&s->projects, listed->facts.project)
               ? 0
               : retention_time_after(listed->facts.max_ns, retention_of(s, listed));
}

int64_t retention_next_expiry_ns(const store *s) {
    int64_t next_ns = NEVER_NS;
    for (size_t i = 0; i < manifest_count(&s->manifest); i++)
        next_ns = MIN(next_ns, expiry_ns(s, manifest_at(&s->manifest, i)));
    return next_ns;
}

bool retention_is_over_limit(const store *s) { return store_db_bytes(s) > room_allowance(s); }

/* A signal's rate is taken up to its latest sealed row while more wait in the head, and otherwise up to now. */
static void forecast_signal(const store *s, signal_kind signal, int64_t now_ns, engine_stats *out) {
    int64_t from_ns = now_ns, to_ns = s->heads[signal].rows ? 0 : now_ns;
    double bytes = 0, byte_ns = 0;
    for (size_t i = 0; i < manifest_count(&s->manifest); i++) {
        const segment *listed = manifest_at(&s->manifest, i);
        const segment_facts *facts = &listed->facts;
        int64_t first_ns = MAX(facts->min_ns, now_ns - DAY_NS), last_ns = MIN(facts->max_ns, now_ns);
        if (listed->signal != signal || facts->holds != SEGMENT_FULL || first_ns > last_ns) continue;
        double recent =
            (double)facts->bytes * (double)(last_ns - first_ns + 1) / (double)(facts->max_ns - facts->min_ns + 1);
        int64_t retention_ns = retention_of(s, listed);
        bytes += recent;
        byte_ns += retention_ns == NEVER_NS ? INFINITY : recent * (double)retention_ns;
        from_ns = MIN(from_ns, first_ns);
        to_ns = MAX(to_ns, last_ns);
    }
    if (to_ns - from_ns < FORECAST_MIN_NS) return;
    out->bytes_per_day += bytes * (double)DAY_NS / (double)(to_ns - from_ns);
    out->settled_bytes += byte_ns / (double)(to_ns - from_ns);
}

void retention_forecast(const store *s, engine_stats *out) {
    out->allowance_bytes = room_allowance(s);
    out->settled_bytes = (double)(s->held_bytes[SEGMENT_KEPT] + s->held_bytes[SEGMENT_SUMMARY_ONLY]);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) forecast_signal(s, signal, clock_wall_ns(), out);
}

static bool mark_gap(change *c, const segment *gone, gap_cause cause, error *err) {
    return manifest_add_gap(&c->next, (gap){cause, gone->signal, gone->facts.project, 0, segment_end_ns(gone)}) ||
           error_no_memory(err);
}

/* Removes a segment, and saves nothing of it. */
static bool drop(store *s, segment *listed, error *err) {
    change *c = &s->pending;
    return (!segment_has_rows(listed) || mark_gap(c, listed, GAP_ROWS, err)) &&
           (listed->facts.holds == SEGMENT_KEPT || mark_gap(c, listed, GAP_SUMMARIES, err)) &&
           change_remove(c, listed, err);
}

static bool keep_rows(store *s, const segment *from, error *err) {
    buffer neighbours = {0};
    for (size_t i = 0; i < manifest_count(&s->manifest); i++) {
        const segment *other = manifest_at(&s->manifest, i);
        bool near = other->facts.max_ns >= from->facts.min_ns - RETENTION_KEEP_REACH_NS &&
                    other->facts.min_ns - RETENTION_KEEP_REACH_NS <= from->facts.max_ns;
        if (near && other != from && other->signal == from->signal && other->facts.project == from->facts.project &&
            segment_has_rows(other) && !atomic_load(&other->trust->suspect))
            BUFFER_PUSH(&neighbours, other);
    }
    bool ok = buffer_ok(&neighbours, err) && compact_keep_rows(&s->writer, from, BUFFER_ITEMS(&neighbours, segment *),
                                                               segments_count(&neighbours), &s->pending.written, err);
    buffer_free(&neighbours);
    return ok;
}

static bool room_is_short(const store *s) {
    return retention_is_over_limit(s) || s->sealing.failures || !disk_limit_check_min_free(&s->config, &(error){0});
}

/* Removes a whole segment's rows. */
static bool thin(store *s, segment *listed, bool keeps, const char *flag, error *err) {
    change *c = &s->pending;
    unsigned failures = room_is_short(s) ? listed->thin_failures : 0;
    bool saves = failures < FAILURES_WITHOUT_SUMMARY;
    char size[UNITS_TEXT_MAX], until[UNITS_TEXT_MAX];
    change_note(c, saves ? LOGGER_INFO : LOGGER_WARN, "removed %s of %s from before %s, for %s; %s",
                units_format_size(size, (size_t)listed->facts.bytes), signal_name(listed->signal),
                units_format_time(until, listed->facts.max_ns + 1), flag,
                saves ? "their summary stays" : "no summary of them could be written");
    if (!saves) return drop(s, listed, err);
    bool ok = compact_merge_summaries(&s->writer, &listed, 1, &c->written, err) &&
              (!keeps || failures >= FAILURES_WITHOUT_KEEPING || keep_rows(s, listed, err)) &&
              mark_gap(c, listed, GAP_ROWS, err) && change_remove(c, listed, err);
    listed->thin_failures += !ok && !room_is_held_up(s);
    return ok || error_wrap(err, "remove old %s for %s", signal_name(listed->signal), flag);
}

static void note_dropped(change *c, const char *flag) {
    size_t count = segments_count(&c->removed), bytes = 0;
    for (size_t i = 0; i < count; i++) bytes += (size_t)segments_at(&c->removed, i)->facts.bytes;
    char size[UNITS_TEXT_MAX];
    change_note(c, LOGGER_INFO, "removed %zu old segment%s (%s) for %s", count, count == 1 ? "" : "s",
                units_format_size(size, bytes), flag);
}

/* A loss no longer matters once what was lost would have expired anyway. */
static void forget_gaps(const store *s, manifest *m, int64_t now_ns) {
    size_t kept = 0;
    for (size_t i = 0; i < manifest_gap_count(m); i++) {
        gap g = *manifest_gap_at(m, i);
        bool moot = retention_is_deleted(&s->projects, g.project) ||
                    (g.cause == GAP_DAMAGE &&
                     retention_time_after(g.to_ns, summary_retention(s, g.project, g.signal)) <= now_ns);
        if (!moot) *manifest_gap_at(m, kept++) = g;
    }
    m->gaps.len = kept * sizeof(gap);
}

static bool expires_before(const segment *a, const segment *b) {
    return a->thin_failures != b->thin_failures ? a->thin_failures < b->thin_failures
                                                : a->facts.max_ns < b->facts.max_ns;
}

bool expiry_step(store *s, error *err) {
    change *c = &s->pending;
    int64_t now_ns = retention_now_ns(&s->config);
    segment *oldest = NULL; /* Of those whose summary stays. */
    for (size_t i = 0; i < manifest_count(&s->manifest); i++) {
        segment *listed = manifest_at(&s->manifest, i);
        const segment_facts *facts = &listed->facts;
        if (expiry_ns(s, listed) > now_ns) continue;
        if (facts->holds == SEGMENT_FULL && !retention_is_deleted(&s->projects, facts->project) &&
            retention_time_after(facts->max_ns, summary_retention(s, facts->project, listed->signal)) > now_ns) {
            if (!oldest || expires_before(listed, oldest)) oldest = listed;
        } else if (!drop(s, listed, err)) {
            return false;
        }
    }
    forget_gaps(s, &c->next, now_ns);
    if (c->removed.len) note_dropped(c, "retention");
    return c->removed.len || !oldest || thin(s, oldest, false, "retention", err);
}

static segment *oldest_that_holds(const manifest *m, segment_kind holds) {
    segment *oldest = NULL;
    for (size_t i = 0; i < manifest_count(m); i++) {
        segment *listed = manifest_at(m, i);
        if (listed->facts.holds == holds && (!oldest || listed->facts.max_ns < oldest->facts.max_ns)) oldest = listed;
    }
    return oldest;
}

static segment_kind next_to_go(const store *s) {
    size_t percent = s->config.disk_limit_bytes / 100;
    if (s->held_bytes[SEGMENT_KEPT] > KEPT_PERCENT * percent) return SEGMENT_KEPT;
    if (s->held_bytes[SEGMENT_SUMMARY_ONLY] > SUMMARY_PERCENT * percent) return SEGMENT_SUMMARY_ONLY;
    return SEGMENT_FULL;
}

bool eviction_step(store *s, error *err) {
    if (!retention_is_over_limit(s)) return true;
    /* There is one: the allowance is below the two shares together only while there are ordinary rows. */
    segment *oldest = oldest_that_holds(&s->manifest, next_to_go(s));
    if (oldest->facts.holds == SEGMENT_FULL) return thin(s, oldest, true, "--disk-limit", err);
    if (!drop(s, oldest, err)) return false;
    note_dropped(&s->pending, "--disk-limit");
    return true;
}
