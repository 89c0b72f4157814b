/* Which segments to merge. One that is a third as large as memory allows, or more, is left alone, so rows that arrive
 * fast are written once. Smaller ones are merged with those of about the same time, in such a way that each rewrite of
 * a row at least doubles its segment. */
#include "store/native/native_store.h"
#include "store/segment/compact/compact.h"

/* While more segments of their time may come, so many make a merge. */
#define FAN_IN 6
#define INPUTS_MAX SUMMARY_MERGE_INPUTS_MAX
/* A seal of backfilled rows makes segments of many days, so the next one of the same day may be this far on. */
#define LOOK_AHEAD 64
/* Summaries are read by queries whole, whatever the memory limit is by then. */
#define SUMMARY_WEIGHT_MAX (192 * MIB)
/* A segment leaves whole, so it covers no more than these shares of its retention and of the disk limit. */
#define RETENTION_SHARES 8
#define DISK_SHARES 32
/* Segments whose merge has failed so often are passed over for a while. */
#define FAILURES_BEFORE_REST 3
#define REST_NS HOUR_NS

typedef struct {
    size_t weight, bytes, rows;
} bulk;

typedef struct {
    segment *members[INPUTS_MAX];
    size_t count;
    bulk total;
    size_t heaviest;
    int64_t min_ns, max_ns;
} group;

static bool same_stream(const segment *a, const segment *b) {
    return a->signal == b->signal && a->facts.project == b->facts.project && a->facts.holds == b->facts.holds;
}

static int by_stream(const void *left, const void *right) {
    const segment *a = *(segment *const *)left, *b = *(segment *const *)right;
    if (a->signal != b->signal) return COMPARE(a->signal, b->signal);
    if (a->facts.project != b->facts.project) return COMPARE(a->facts.project, b->facts.project);
    if (a->facts.holds != b->facts.holds) return COMPARE(a->facts.holds, b->facts.holds);
    return a->facts.first_seq != b->facts.first_seq ? COMPARE(a->facts.first_seq, b->facts.first_seq)
                                                    : COMPARE(a->facts.id, b->facts.id);
}

/* Weights are estimates. */
static size_t weight_max(const store *s) { return s->writer.memory_bytes / 4 * 3; }

size_t merge_summary_weight_max(const store *s) { return MIN(weight_max(s), SUMMARY_WEIGHT_MAX); }

static bulk limit_for(const store *s, const segment *group_key) {
    size_t bytes = s->config.disk_limit_bytes / DISK_SHARES;
    if (segment_has_rows(group_key)) return (bulk){weight_max(s), bytes, SEAL_ROWS_MAX};
    return (bulk){merge_summary_weight_max(s), bytes, SUMMARY_MERGE_ROWS_MAX};
}

static size_t weight_of(const segment *listed) { return (size_t)MAX(listed->facts.merge_bytes, listed->facts.bytes); }

static bulk bulk_with(bulk b, const segment *more) {
    return (bulk){b.weight + weight_of(more), b.bytes + (size_t)more->facts.bytes, b.rows + (size_t)more->facts.rows};
}

static bool is_within(bulk b, bulk limit, size_t divisor) {
    return b.weight <= limit.weight / divisor && b.bytes <= limit.bytes / divisor && b.rows <= limit.rows / divisor;
}

static int64_t window_of(const store *s, const segment *listed) {
    int64_t longest_ns = segment_has_rows(listed) ? DAY_NS : 7 * DAY_NS;
    int64_t share_ns = retention_of(s, listed) / RETENTION_SHARES;
    /* Whole days where possible, since seals cut there. */
    if (share_ns > DAY_NS) share_ns -= share_ns % DAY_NS;
    return listed->facts.max_ns / CLAMP(share_ns, 1, longest_ns);
}

static bool may_join(const store *s, const group *g, const segment *next, bulk limit) {
    const segment *first = g->count ? g->members[0] : next;
    return !segment_is_rollup(next) && is_within(bulk_with((bulk){0}, next), limit, 3) &&
           window_of(s, next) == window_of(s, first) &&
           (segment_has_rows(next) || next->facts.apdex_ns == first->facts.apdex_ns) &&
           !atomic_load(&next->trust->suspect) && (!next->merge_after_ns || next->merge_after_ns <= clock_steady_ns());
}

static void join(group *g, segment *next) {
    g->members[g->count++] = next;
    g->total = bulk_with(g->total, next);
    g->heaviest = MAX(g->heaviest, weight_of(next));
    g->min_ns = MIN(g->min_ns, next->facts.min_ns);
    g->max_ns = MAX(g->max_ns, next->facts.max_ns);
}

/* Points of the same time are ordered by their segments' arrival, and their runs should not interleave. So a group of
 * metrics never reaches over the times of a segment that arrived between its members. */
static group gather(const store *s, segment *const *from, segment *const *end, bulk limit) {
    group g = {.min_ns = INT64_MAX};
    int64_t floor_ns = 0, ceiling_ns = INT64_MAX;
    for (size_t passed = 0; from < end && g.count < INPUTS_MAX && passed < LOOK_AHEAD; from++) {
        const segment_facts *next = &(*from)->facts;
        if (may_join(s, &g, *from, limit) && next->min_ns > floor_ns && next->max_ns < ceiling_ns) {
            if (!is_within(bulk_with(g.total, *from), limit, 1)) break;
            join(&g, *from);
            passed = 0;
            continue;
        }
        if (g.count == 0) break;
        passed++;
        if ((*from)->signal != SIGNAL_METRICS) continue;
        if (next->max_ns >= g.min_ns && next->min_ns <= g.max_ns) break;
        if (next->max_ns < g.min_ns) floor_ns = MAX(floor_ns, next->max_ns);
        if (next->min_ns > g.max_ns) ceiling_ns = MIN(ceiling_ns, next->min_ns);
    }
    return g;
}

/* `latest` is the last of the stream to arrive. */
static bool is_worth_merging(const store *s, const group *g, const segment *latest, bulk limit) {
    if (g->count < 2) return false;
    const segment *last = g->members[g->count - 1];
    bool moved_on = latest->facts.first_seq > last->facts.first_seq && window_of(s, latest) > window_of(s, last);
    bool doubles = g->heaviest <= g->total.weight / 2 || is_within(g->total, limit, 8);
    return doubles && (g->count >= FAN_IN || moved_on || !is_within(g->total, limit, 2));
}

static bool choose(const store *s, segment *const *all, size_t count, group *out) {
    for (size_t first = 0, end = 0; first < count; first++) {
        while (end < count && same_stream(all[end], all[first])) end++;
        bulk limit = limit_for(s, all[first]);
        *out = gather(s, all + first, all + end, limit);
        if (is_worth_merging(s, out, all[end - 1], limit)) return true;
    }
    return false;
}

static bool merge(store *s, const group *g, error *err) {
    change *c = &s->pending;
    const segment *first = g->members[0];
    bool ok = (segment_has_rows(first) ? compact_merge_rows : compact_merge_summaries)(&s->writer, g->members, g->count,
                                                                                       &c->written, err);
    for (size_t i = 0; ok && i < g->count; i++) ok = change_remove(c, g->members[i], err);
    for (size_t i = 0; !ok && i < g->count; i++) {
        segment *member = g->members[i];
        if (++member->merge_failures >= FAILURES_BEFORE_REST) member->merge_after_ns = clock_steady_ns() + REST_NS;
    }
    change_note(c, LOGGER_DEBUG, "merged %zu %s of %s", g->count, segment_has_rows(first) ? "segments" : "summaries",
                signal_name(first->signal));
    return ok || error_wrap(err, "merge %s", signal_name(first->signal));
}

bool merge_step(store *s, error *err) {
    if (!disk_limit_check_min_free(&s->config, &(error){0})) return true; /* A merge needs room before it frees any. */
    buffer sorted = {0};
    if (!buffer_append(&sorted, buffer_slice(&s->manifest.segments))) return error_no_memory(err);
    buffer_sort(&sorted, sizeof(segment *), by_stream);
    group chosen;
    bool found = choose(s, BUFFER_ITEMS(&sorted, segment *), segments_count(&sorted), &chosen);
    buffer_free(&sorted);
    return !found || merge(s, &chosen, err);
}
