/* Chooses a day of segments to roll up.
 *
 * A segment is no larger than memory allows, so a busy day has many, and each has much the same groups. A rollup adds
 * up their aggregates, so that a long range costs its days and not its segments. It is only a short cut: a query that
 * it cannot answer reads the segments, and it is removed when any of them is. */
#include "store/native/maintenance.h"
#include "store/segment/compact/compact.h"
#include "store/summary/levels.h"

/* It takes so many inputs to make a rollup worth writing: while the day's rows still come, and once it is over. */
#define FAN_IN 8
#define FAN_IN_OF_PAST_DAY 2

/* The inputs are the day's rollup, if it has one, and then the segments that this does not cover. */
typedef struct {
    segment *inputs[SUMMARY_MERGE_INPUTS_MAX];
    size_t count;
    bool is_declined; /* One of its segments may be damaged, or could not be rolled up before. */
} day;

static int by_day(const void *left, const void *right) {
    const segment *a = *(segment *const *)left, *b = *(segment *const *)right;
    int order = segment_compare_days(a, b);
    if (order) return order;
    if (segment_is_rollup(a) != segment_is_rollup(b)) return segment_is_rollup(a) ? -1 : 1;
    return COMPARE(a->facts.id, b->facts.id);
}

static bool is_declined(const segment *listed) {
    return listed->rollup_declined || atomic_load(&listed->health->suspect);
}

/* Collects the day that starts at `from` in the sorted segments, and returns where the next one starts. */
static segment *const *collect_day(segment *const *from, segment *const *end, day *out) {
    segment *first = *from;
    *out = (day){.inputs = {first}, .count = 1, .is_declined = is_declined(first)};
    for (from++; from < end && segment_compare_days(first, *from) == 0; from++) {
        segment *listed = *from;
        if (is_declined(listed)) out->is_declined = true;
        if (out->count < COUNT(out->inputs) && !segment_rollup_covers(first, listed))
            out->inputs[out->count++] = listed;
    }
    return from;
}

static bool belongs_to(const segment *listed, int64_t signal, int64_t project) {
    return listed->signal == signal && listed->facts.project == project;
}

/* Whether the day's rows have begun to leave. They go a segment at a time, and each would cost a new rollup. */
static bool is_leaving(const manifest *m, const segment *of_day) {
    for (size_t i = 0; i < manifest_gap_count(m); i++) {
        const manifest_gap *gap = manifest_gap_at(m, i);
        if (gap->cause == MANIFEST_GAP_ROWS && belongs_to(of_day, gap->signal, gap->project))
            return (gap->to_ns - 1) / DAY_NS >= of_day->facts.max_ns / DAY_NS;
    }
    return false;
}

/* Whether rows of a later day have been sealed. `next` is the first segment after the day's own. It may be of the same
 * day, with another Apdex threshold. */
static bool is_over(const segment *of_day, segment *const *next, segment *const *end) {
    int64_t end_ns = level_block_end(of_day->facts.max_ns, DAY_NS);
    for (; next < end && belongs_to(*next, of_day->signal, of_day->facts.project); next++) {
        if ((*next)->facts.max_ns >= end_ns) return end_ns <= clock_wall_ns(); /* A sender's clock may be ahead. */
    }
    return false;
}

static bool is_too_large(const native_store *s, const segment *listed) {
    return segment_is_rollup(listed) && (size_t)listed->facts.merge_bytes > maintenance_summary_memory_max(s);
}

static bool choose(const native_store *s, const buffer *sorted, day *out) {
    segment *const *next = BUFFER_ITEMS(sorted, segment *);
    segment *const *end = BUFFER_END(sorted, segment *);
    while (next != end) {
        next = collect_day(next, end, out);
        const segment *first = out->inputs[0];
        if (out->is_declined || is_too_large(s, first)) continue;
        if (is_leaving(segment_set_manifest(s->segments), first)) continue;
        if (out->count >= (is_over(first, next, end) ? FAN_IN_OF_PAST_DAY : FAN_IN)) return true;
    }
    return false;
}

/* If the rollup cannot be made, the day goes without one until the next start, or until its damage is repaired. */
static bool roll_up(native_store *s, const day *d, error *err) {
    assert(d->count >= FAN_IN_OF_PAST_DAY);
    change *c = s->change;
    segment *first = d->inputs[0];
    buffer *written = change_new_segments(c);
    error why;
    bool is_written = compact_roll_up(&s->compactor, d->inputs, d->count, written, &why);
    if (is_written && !is_too_large(s, segments_at(written, 0))) {
        change_describe(c, LOGGER_DEBUG, "rolled up a day of %s", signal_name(first->signal));
        if (!segment_is_rollup(first)) return true;
        return change_remove(c, first, err);
    }
    if (!is_written && why.kind != ERR_LIMIT)
        log_warn("a day of %s is not rolled up, so its pages may be slower: %s", signal_name(first->signal),
                 why.message);
    bool met_damage = !is_written && why.kind == ERR_CORRUPT; /* The damaged input is suspect, and so declined. */
    d->inputs[1]->rollup_declined = !met_damage;
    store_lock_acquire(&s->lock);
    schedule_request_maintenance(s->schedule); /* Other days may be waiting. */
    store_lock_release(&s->lock);
    return true;
}

static bool may_be_input(const segment *listed) {
    return listed->signal != SIGNAL_METRICS && (listed->facts.kind == SEGMENT_FULL || segment_is_rollup(listed));
}

bool rollup_step(native_store *s, error *err) {
    const manifest *m = segment_set_manifest(s->segments);
    buffer sorted = {0};
    for (size_t i = 0; i < manifest_count(m); i++) {
        segment *listed = manifest_at(m, i);
        if (may_be_input(listed)) BUFFER_PUSH(&sorted, listed);
    }
    buffer_sort(&sorted, sizeof(segment *), by_day);
    day chosen;
    bool ok = buffer_ok(&sorted, err);
    if (ok && choose(s, &sorted, &chosen)) ok = roll_up(s, &chosen, err);
    buffer_free(&sorted);
    return ok;
}
