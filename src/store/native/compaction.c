/* Chooses small segments to merge into one.
 *
 * A segment that is a third as large as memory allows, or more, is left alone, so rows that arrive fast are written
 * once. Smaller ones are merged with those of about the same time, in such a way that each rewrite of a row at least
 * doubles its segment.
 *
 * Only *peers* are merged: segments that have the same signal, project and kind. */
#include "store/native/maintenance.h"
#include "store/segment/compact/compact.h"

/* While more segments of their time may come, it takes so many to be worth a merge. */
#define FAN_IN 6
#define INPUTS_MAX SUMMARY_MERGE_INPUTS_MAX
/* A seal of backfilled rows makes segments of many days, so the next one of the same day may be this far on. */
#define LOOK_AHEAD 64
/* A segment leaves whole, so it covers no more than its retention and the disk limit divided by these. */
#define RETENTION_DIVISOR 8
#define DISK_LIMIT_DIVISOR 32
/* Segments whose merge has failed so often are passed over for a while. */
#define FAILURES_BEFORE_PAUSE 3
#define PAUSE_NS HOUR_NS

/* ---- Sizes ---- */

typedef struct {
    size_t memory; /* About how many bytes of it merging takes. */
    size_t bytes, rows;
} merge_size;

static merge_size size_of(const segment *listed) {
    const segment_facts *facts = &listed->facts;
    return (merge_size){.memory = (size_t)MAX(facts->merge_bytes, facts->bytes),
                        .bytes = (size_t)facts->bytes,
                        .rows = (size_t)facts->rows};
}

static merge_size size_sum(merge_size a, merge_size b) {
    return (merge_size){.memory = a.memory + b.memory, .bytes = a.bytes + b.bytes, .rows = a.rows + b.rows};
}

/* Whether the size is within the limit divided by `divisor`, in every respect. */
static bool is_within(merge_size size, merge_size limit, size_t divisor) {
    return size.memory <= limit.memory / divisor && size.bytes <= limit.bytes / divisor &&
           size.rows <= limit.rows / divisor;
}

/* Returns the largest result that a merge of the segment and its peers may have. */
static merge_size limit_for(const native_store *s, const segment *listed) {
    size_t bytes = s->config.disk_limit_bytes / DISK_LIMIT_DIVISOR;
    if (segment_has_rows(listed))
        return (merge_size){
            .memory = maintenance_rows_memory_max(s), .bytes = bytes, .rows = SCHEDULE_SEGMENT_ROWS_MAX};
    return (merge_size){.memory = maintenance_summary_memory_max(s), .bytes = bytes, .rows = SUMMARY_MERGE_ROWS_MAX};
}

/* ---- Choosing ---- */

/* The inputs of a possible merge, in order of arrival. */
typedef struct {
    segment *inputs[INPUTS_MAX];
    size_t count;
    merge_size total;
    size_t largest_memory;
    int64_t min_ns, max_ns;
} candidate;

static bool are_peers(const segment *a, const segment *b) {
    return a->signal == b->signal && a->facts.project == b->facts.project && a->facts.kind == b->facts.kind;
}

/* Puts peers next to each other, in order of arrival. The order between the others does not matter. */
static int by_peers_and_arrival(const void *left, const void *right) {
    const segment *a = *(segment *const *)left, *b = *(segment *const *)right;
    if (a->signal != b->signal) return COMPARE(a->signal, b->signal);
    if (a->facts.project != b->facts.project) return COMPARE(a->facts.project, b->facts.project);
    if (a->facts.kind != b->facts.kind) return COMPARE(a->facts.kind, b->facts.kind);
    if (a->facts.first_seq != b->facts.first_seq) return COMPARE(a->facts.first_seq, b->facts.first_seq);
    return COMPARE(a->facts.id, b->facts.id);
}

/* Time is cut into windows, of at most a day for rows and a week for summaries, and no merge crosses from one to the
 * next. This returns the number of the window in which the segment ends. */
static int64_t window_of(const native_store *s, const segment *listed) {
    int64_t longest_ns = segment_has_rows(listed) ? DAY_NS : 7 * DAY_NS;
    retention_rule rule = project_list_rule_of(s->projects, listed);
    int64_t length_ns = retention_period_ns(rule, segment_set_tier_of(listed)) / RETENTION_DIVISOR;
    if (length_ns > DAY_NS) length_ns -= length_ns % DAY_NS; /* Seals cut at whole days. */
    return listed->facts.max_ns / CLAMP(length_ns, 1, longest_ns);
}

static bool may_join(const native_store *s, const candidate *c, const segment *next, merge_size limit) {
    if (segment_is_rollup(next) || !is_within(size_of(next), limit, 3)) return false;
    if (atomic_load(&next->health->suspect)) return false;
    if (next->merge_after_ns && next->merge_after_ns > clock_steady_ns()) return false;
    if (c->count == 0) return true;
    const segment *first = c->inputs[0];
    /* Without rows, counts by one Apdex threshold cannot be turned into those by another. */
    if (!segment_has_rows(next) && next->facts.apdex_ns != first->facts.apdex_ns) return false;
    return window_of(s, next) == window_of(s, first);
}

static void join(candidate *c, segment *next) {
    assert(c->count < INPUTS_MAX);
    merge_size size = size_of(next);
    c->inputs[c->count++] = next;
    c->total = size_sum(c->total, size);
    c->largest_memory = MAX(c->largest_memory, size.memory);
    c->min_ns = MIN(c->min_ns, next->facts.min_ns);
    c->max_ns = MAX(c->max_ns, next->facts.max_ns);
}

/* Returns the largest merge that starts with the segment at `from`. Its peers end at `end`.
 *
 * Points of the same time are ordered by their segments' arrival, and their downsamples should not interleave. So a
 * merge of metrics never reaches over the times of a segment that arrived between its inputs. */
static candidate candidate_from(const native_store *s, segment *const *from, segment *const *end, merge_size limit) {
    candidate c = {.min_ns = INT64_MAX};
    int64_t floor_ns = 0, ceiling_ns = INT64_MAX;
    for (size_t skipped = 0; from < end && c.count < INPUTS_MAX && skipped < LOOK_AHEAD; from++) {
        segment *next = *from;
        const segment_facts *facts = &next->facts;
        if (may_join(s, &c, next, limit) && facts->min_ns > floor_ns && facts->max_ns < ceiling_ns) {
            if (!is_within(size_sum(c.total, size_of(next)), limit, 1)) break;
            join(&c, next);
            skipped = 0;
            continue;
        }
        if (c.count == 0) break;
        skipped++;
        if (next->signal != SIGNAL_METRICS) continue;
        if (facts->max_ns >= c.min_ns && facts->min_ns <= c.max_ns) break;
        if (facts->max_ns < c.min_ns) floor_ns = MAX(floor_ns, facts->max_ns);
        if (facts->min_ns > c.max_ns) ceiling_ns = MIN(ceiling_ns, facts->min_ns);
    }
    return c;
}

/* `latest` is the last of the inputs' peers to arrive. */
static bool is_worth_merging(const native_store *s, const candidate *c, const segment *latest, merge_size limit) {
    if (c->count < 2) return false;
    bool doubles_every_input = c->largest_memory <= c->total.memory / 2;
    bool is_cheap = is_within(c->total, limit, 8);
    if (!doubles_every_input && !is_cheap) return false;

    const segment *last = c->inputs[c->count - 1];
    bool window_is_over = latest->facts.first_seq > last->facts.first_seq && window_of(s, latest) > window_of(s, last);
    bool is_large = !is_within(c->total, limit, 2);
    return c->count >= FAN_IN || window_is_over || is_large;
}

static bool choose(const native_store *s, segment *const *sorted, size_t count, candidate *out) {
    size_t peers_end = 0;
    for (size_t first = 0; first < count; first++) {
        while (peers_end < count && are_peers(sorted[peers_end], sorted[first])) peers_end++;
        merge_size limit = limit_for(s, sorted[first]);
        *out = candidate_from(s, sorted + first, sorted + peers_end, limit);
        if (is_worth_merging(s, out, sorted[peers_end - 1], limit)) return true;
    }
    return false;
}

/* ---- Merging ---- */

static void count_failure(const candidate *failed) {
    for (size_t i = 0; i < failed->count; i++) {
        segment *input = failed->inputs[i];
        input->merge_failures++;
        if (input->merge_failures >= FAILURES_BEFORE_PAUSE) input->merge_after_ns = clock_steady_ns() + PAUSE_NS;
    }
}

static bool merge(native_store *s, const candidate *chosen, error *err) {
    const segment *first = chosen->inputs[0];
    if (!maintenance_rewrite(s, chosen->inputs, chosen->count, err)) {
        count_failure(chosen);
        return error_wrap(err, "merge %s", signal_name(first->signal));
    }
    change_describe(s->change, LOGGER_DEBUG, "merged %zu %s of %s", chosen->count,
                    segment_has_rows(first) ? "segments" : "summaries", signal_name(first->signal));
    return true;
}

bool compaction_step(native_store *s, error *err) {
    buffer sorted = {0};
    if (!buffer_append(&sorted, buffer_slice(&segment_set_manifest(s->segments)->segments)))
        return error_no_memory(err);
    buffer_sort(&sorted, sizeof(segment *), by_peers_and_arrival);
    candidate chosen;
    bool found = choose(s, BUFFER_ITEMS(&sorted, segment *), segments_count(&sorted), &chosen);
    buffer_free(&sorted);
    if (!found) return true;
    return merge(s, &chosen, err);
}
