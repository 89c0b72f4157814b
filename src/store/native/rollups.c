/* Which segments to roll up. A segment is no larger than memory allows, so a busy day has many, and each has much the
 * same classes. A rollup adds up their aggregates, so that a long range costs its days and not its segments. It is only
 * a short cut: a query that it cannot answer reads the segments, and it is dropped when any of them goes. */
#include "store/native/native_store.h"
#include "store/segment/compact/compact.h"
#include "store/summary/levels.h"

/* While a day's rows still come, so many inputs make its rollup worth writing. */
#define FAN_IN 8

/* A day's rollup, if it has one, and then the segments that this does not cover. */
typedef struct {
    segment *inputs[SUMMARY_MERGE_INPUTS_MAX];
    size_t count;
    bool declined;
} day;

static int by_day(const void *left, const void *right) {
    const segment *a = *(segment *const *)left, *b = *(segment *const *)right;
    int order = segment_compare_days(a, b);
    if (!order) order = COMPARE(segment_is_rollup(b), segment_is_rollup(a));
    return order ? order : COMPARE(a->facts.id, b->facts.id);
}

static bool is_declined(const segment *s) { return s->rollup_declined || atomic_load(&s->trust->suspect); }

/* Takes one day off the front of the sorted segments. */
static day take_day(segment *const **next, segment *const *end) {
    segment *first = *(*next)++;
    day d = {{first}, 1, is_declined(first)};
    for (; *next < end && segment_compare_days(first, **next) == 0; ++*next) {
        segment *listed = **next;
        d.declined |= is_declined(listed);
        if (d.count < COUNT(d.inputs) && !segment_rollup_covers(first, listed)) d.inputs[d.count++] = listed;
    }
    return d;
}

static bool same_stream(const segment *a, int64_t signal, int64_t project) {
    return a->signal == signal && a->facts.project == project;
}

/* Its rows leave a segment at a time, and each would cost a new rollup. */
static bool is_leaving(const manifest *m, const segment *of_day) {
    for (size_t i = 0; i < manifest_gap_count(m); i++) {
        const gap *g = manifest_gap_at(m, i);
        if (g->cause == GAP_ROWS && same_stream(of_day, g->signal, g->project))
            return (g->to_ns - 1) / DAY_NS >= of_day->facts.max_ns / DAY_NS;
    }
    return false;
}

/* `next` is the first segment after the day's. One of the same day has another Apdex threshold. */
static bool is_over(const segment *of_day, segment *const *next, segment *const *end) {
    int64_t end_ns = level_block_end(of_day->facts.max_ns, DAY_NS);
    for (; next < end && same_stream(*next, of_day->signal, of_day->facts.project); next++) {
        if ((*next)->facts.max_ns >= end_ns) return end_ns <= clock_wall_ns(); /* A sender's clock may be ahead. */
    }
    return false;
}

static bool is_too_heavy(const store *s, const segment *listed) {
    return segment_is_rollup(listed) && (size_t)listed->facts.merge_bytes > merge_summary_weight_max(s);
}

static bool choose(const store *s, segment *const *next, segment *const *end, day *out) {
    while (next < end) {
        *out = take_day(&next, end);
        const segment *first = out->inputs[0];
        if (!out->declined && !is_too_heavy(s, first) && !is_leaving(&s->manifest, first) &&
            out->count >= (is_over(first, next, end) ? 2 : FAN_IN))
            return true;
    }
    return false;
}

/* Where it fails the day goes without, until the next start or until damage is repaired. */
static bool roll_up(store *s, const day *d, error *err) {
    change *c = &s->pending;
    segment *first = d->inputs[0];
    error why;
    bool made = compact_roll_up(&s->writer, d->inputs, d->count, &c->written, &why);
    if (made && !is_too_heavy(s, segments_at(&c->written, 0))) {
        change_note(c, LOGGER_DEBUG, "rolled up a day of %s", signal_name(first->signal));
        return !segment_is_rollup(first) || change_remove(c, first, err);
    }
    if (!made && why.kind != ERR_LIMIT)
        log_warn("a day of %s is not rolled up, so its pages may be slower: %s", signal_name(first->signal),
                 why.message);
    d->inputs[1]->rollup_declined = made || why.kind != ERR_CORRUPT;
    mutex_lock(&s->lock);
    s->upkeep_wanted = true; /* For the other days. */
    mutex_unlock(&s->lock);
    return true;
}

bool rollup_step(store *s, error *err) {
    if (!disk_limit_check_min_free(&s->config, &(error){0})) return true;
    buffer sorted = {0};
    for (size_t i = 0; i < manifest_count(&s->manifest); i++) {
        segment *listed = manifest_at(&s->manifest, i);
        if (listed->signal != SIGNAL_METRICS && (listed->facts.holds == SEGMENT_FULL || segment_is_rollup(listed)))
            BUFFER_PUSH(&sorted, listed);
    }
    buffer_sort(&sorted, sizeof(segment *), by_day);
    segment *const *all = BUFFER_ITEMS(&sorted, segment *);
    day chosen;
    bool ok = buffer_ok(&sorted, err), found = ok && all && choose(s, all, all + segments_count(&sorted), &chosen);
    buffer_free(&sorted);
    return found ? roll_up(s, &chosen, err) : ok;
}
