#include "query/metrics/timeline.h"

#include "query/metrics/neighbours.h"

/* A long double's extra digits make a steady value come out the same, however its time is cut into pieces. A table
 * aligns its values to only 8 bytes. */
typedef long double __attribute__((aligned(8))) wide_sum;

typedef struct {
    grid_key key;
    wide_sum sum; /* The sum of each value times its nanoseconds, or for TIMELINE_LAST of the values. */
} timeline_cell;

void timeline_init(timeline *t, query *q) {
    *t = (timeline){.query = q, .lifetimes.account = q->memory};
    grid_init(&t->cells, q, sizeof(timeline_cell));
}

void timeline_free(timeline *t) {
    grid_free(&t->cells);
    buffer_free(&t->lifetimes);
}

int64_t timeline_bucket_end_ns(const timeline *t, int64_t time_ns) {
    return time_plus(timeline_bucket_start_ns(t, time_ns), t->query->step_ns);
}

static bool add_to_cell(timeline *t, size_t line, int64_t time_ns, long double amount, error *err) {
    timeline_cell *into = grid_cell(&t->cells, line, time_ns);
    if (!into) return query_no_memory(t->query, err);
    into->sum += amount;
    return true;
}

bool timeline_hold(timeline *t, size_t line, int64_t from_ns, int64_t to_ns, long double number, error *err) {
    const query *q = t->query;
    to_ns = MIN(to_ns, q->to_ns);
    for (int64_t at_ns = MAX(from_ns, q->from_ns), end_ns; at_ns < to_ns; at_ns = end_ns) {
        end_ns = MIN(timeline_bucket_end_ns(t, at_ns), q->to_ns);
        if (t->kind == TIMELINE_LAST && end_ns > to_ns) break;
        int64_t weight = t->kind == TIMELINE_LAST ? 1 : MIN(end_ns, to_ns) - at_ns;
        if (!add_to_cell(t, line, at_ns, number * weight, err)) return false;
    }
    return true;
}

bool timeline_hold_unless(timeline *t, time_range hidden, size_t line, int64_t from_ns, int64_t to_ns,
                          long double number, error *err) {
    if (from_ns < hidden.from_ns && !timeline_hold(t, line, from_ns, MIN(to_ns, hidden.from_ns), number, err))
        return false;
    return timeline_hold(t, line, MAX(from_ns, hidden.to_ns), to_ns, number, err);
}

bool timeline_rise(timeline *t, size_t line, int64_t from_ns, int64_t to_ns, double amount, error *err) {
    if (from_ns < to_ns) return timeline_hold(t, line, from_ns, to_ns, rate_per_second(amount, to_ns - from_ns), err);
    if (amount == 0 || to_ns < t->query->from_ns || to_ns >= t->query->to_ns) return true;
    return add_to_cell(t, line, to_ns, (long double)amount * SECOND_NS, err);
}

bool timeline_add_lifetime(timeline *t, const lifetime *l, error *err) {
    BUFFER_PUSH(&t->lifetimes, *l);
    return buffer_ok(&t->lifetimes, err) && cancel_check(t->query->cancel, err);
}

/* ---- Beyond each series' own points ---- */

/* The lifetimes of one line, in order of their first points. */
typedef struct {
    const lifetime *items;
    size_t count;
    /* Deltas and short-lived processes send nothing while nothing happens, so the time between them counts too. */
    time_range intermittent;
    bool is_bursty;
} line_lifetimes;

/* Finds the silent times that count towards a line's rate. Where deltas come in bursts, the silence before the first
 * and after the last counts like that between them, unless the next point is simply not due yet. */
static void find_silences(const timeline *t, line_lifetimes *line) {
    time_range all = {NEVER_NS, 0};
    int64_t regular_ns = 0, reach_ns = 0, due_ns = 0;
    bool has_deltas = false;
    for (const lifetime *l = line->items; l < line->items + line->count; l++) {
        has_deltas |= l->is_delta;
        due_ns = MAX(due_ns, time_plus(l->last_ns, interval_overdue_ns(l->interval_ns)));
        if (l->is_delta || !l->is_regular)
            all = (time_range){MIN(all.from_ns, l->first_ns), MAX(all.to_ns, l->last_ns)};
        if (!l->is_regular || l->last_ns <= reach_ns) continue;
        regular_ns += l->last_ns - MAX(l->first_ns, reach_ns);
        reach_ns = l->last_ns;
    }
    line->is_bursty = has_deltas && (double)regular_ns < TIMELINE_STEADY_SHARE * (double)(all.to_ns - all.from_ns);
    if (line->is_bursty) all.from_ns = 0;
    int64_t elapsed_to_ns = query_elapsed_to_ns(t->query);
    if ((line->is_bursty || (has_deltas && t->counts_silence)) && due_ns < elapsed_to_ns) all.to_ns = elapsed_to_ns;
    line->intermittent = all;
}

static int64_t unless_gone_ns(const lifetime *l, int64_t end_ns) {
    return l->gone_ns ? MIN(end_ns, l->gone_ns) : end_ns;
}

static int64_t rate_end_ns(const line_lifetimes *line, const lifetime *l) {
    if (l->ending == LIFETIME_REPLACED) return l->is_regular && !l->is_delta ? l->until_ns : l->last_ns;
    bool goes_on = l->ending == LIFETIME_ONGOING && (!l->is_delta || (l->is_regular && !line->is_bursty));
    return goes_on ? unless_gone_ns(l, l->until_ns) : l->last_ns;
}

/* Returns when a gauge stops counting. It still holds at the moment of its last point. One that ended without a marker
 * is taken to have done so halfway to its next export. */
static int64_t gauge_end_ns(const lifetime *l) {
    if (l->ending == LIFETIME_ENDED && !l->gone_ns) return time_plus(l->last_ns, l->interval_ns / 2 + 1);
    return unless_gone_ns(l, l->ending == LIFETIME_REPLACED ? l->until_ns : time_plus(l->until_ns, 1));
}

/* Where a line falls silent, its last total stands for the bucket, unless the line is back before the bucket ends. */
static int64_t last_end_ns(const timeline *t, const line_lifetimes *line, const lifetime *l) {
    bool is_gone = l->gone_ns && l->gone_ns <= l->until_ns;
    if (l->ending != LIFETIME_ONGOING || is_gone || l->until_ns < t->query->from_ns) return gauge_end_ns(l);
    size_t low = 0, high = line->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (line->items[middle].first_ns <= l->until_ns) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    int64_t end_ns =
        MIN(timeline_bucket_end_ns(t, l->until_ns), low < line->count ? line->items[low].first_ns : NEVER_NS);
    return t->counts_silence ? unless_gone_ns(l, end_ns) : end_ns;
}

static int64_t end_ns_of(const timeline *t, const line_lifetimes *line, const lifetime *l) {
    if (t->kind == TIMELINE_RATE) return rate_end_ns(line, l);
    return t->kind == TIMELINE_SUM ? gauge_end_ns(l) : last_end_ns(t, line, l);
}

/* Leaves in `covered` the times at which any series of the line counts. They may overlap. */
static bool extend_series(timeline *t, const line_lifetimes *line, buffer *covered, error *err) {
    buffer_clear(covered);
    if (line->intermittent.to_ns) BUFFER_PUSH(covered, line->intermittent);
    for (const lifetime *l = line->items; l < line->items + line->count; l++) {
        time_range whole = {l->from_ns, end_ns_of(t, line, l)};
        int64_t next_bucket_ns = MIN(timeline_bucket_end_ns(t, l->last_ns), whole.to_ns);
        /* A delta's last value says nothing of other buckets. */
        if (l->is_gauge && l->is_delta) whole = (time_range){l->first_ns, next_bucket_ns};
        BUFFER_PUSH(covered, whole);
        if (!timeline_hold(t, l->line, whole.from_ns, l->first_ns, l->first_mean, err) ||
            !timeline_hold(t, l->line, l->last_ns, next_bucket_ns, l->last_mean, err) ||
            !timeline_hold(t, l->line, next_bucket_ns, whole.to_ns, l->last_value, err) ||
            !cancel_check(t->query->cancel, err))
            return false;
    }
    return buffer_ok(covered, err);
}

/* ---- The answers ---- */

typedef struct {
    size_t line;
    time_range time;
} covered_time;

static int by_start(const void *a, const void *b) {
    return COMPARE(((const time_range *)a)->from_ns, ((const time_range *)b)->from_ns);
}

/* Appends the union of `ranges` to `out`, in order of time. */
static void unite(buffer *ranges, size_t line, buffer *out) {
    buffer_sort(ranges, sizeof(time_range), by_start);
    const time_range *next = BUFFER_ITEMS(ranges, time_range), *end = BUFFER_END(ranges, time_range);
    while (next < end) {
        covered_time joined = {line, *next};
        for (next++; next < end && next->from_ns <= joined.time.to_ns; next++)
            joined.time.to_ns = MAX(joined.time.to_ns, next->to_ns);
        BUFFER_PUSH(out, joined);
    }
}

static bool extend_lines(timeline *t, buffer *covered, error *err) {
    const lifetime *all = BUFFER_ITEMS(&t->lifetimes, lifetime);
    size_t count = BUFFER_COUNT(&t->lifetimes, lifetime);
    buffer ranges = {.account = t->query->memory};
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && all[end].line == all[first].line) end++;
        line_lifetimes line = {.items = all + first, .count = end - first};
        if (t->kind == TIMELINE_RATE) find_silences(t, &line);
        ok = extend_series(t, &line, &ranges, err);
        if (ok) unite(&ranges, all[first].line, covered);
    }
    buffer_free(&ranges);
    return ok && buffer_ok(covered, err);
}

/* Returns how much of a cell's bucket its line covers. Cells are asked for in order of line and time, so `*next`, an
 * index into `covered`, only moves forward. */
static int64_t time_covered_ns(const timeline *t, grid_key cell, const buffer *covered, size_t *next) {
    const covered_time *all = BUFFER_ITEMS(covered, covered_time);
    size_t count = BUFFER_COUNT(covered, covered_time);
    int64_t from_ns = MAX(cell.start_ns, t->query->from_ns);
    int64_t to_ns = MIN(timeline_bucket_end_ns(t, cell.start_ns), t->query->to_ns), total_ns = 0;
    while (*next < count &&
           (all[*next].line < cell.series || (all[*next].line == cell.series && all[*next].time.to_ns <= from_ns)))
        ++*next;
    for (size_t i = *next; i < count && all[i].line == cell.series && all[i].time.from_ns < to_ns; i++)
        total_ns += MIN(all[i].time.to_ns, to_ns) - MAX(all[i].time.from_ns, from_ns);
    if (total_ns) return total_ns;
    /* All increases in the bucket were instantaneous, so they are spread over its elapsed time. */
    int64_t elapsed_to_ns = query_elapsed_to_ns(t->query);
    return (elapsed_to_ns > from_ns ? MIN(to_ns, elapsed_to_ns) : to_ns) - from_ns;
}

bool timeline_finish(timeline *t, timeline_visitor *visit, void *context, error *err) {
    if (!lifetimes_resolve(&t->lifetimes)) return query_no_memory(t->query, err);
    buffer covered = {.account = t->query->memory};
    bool ok = extend_lines(t, &covered, err);
    grid_sort(&t->cells);
    for (size_t i = 0, next = 0; ok && i < table_count(&t->cells.cells); i++) {
        const timeline_cell *cell = table_at(&t->cells.cells, i);
        int64_t divisor = t->kind == TIMELINE_LAST ? 1 : time_covered_ns(t, cell->key, &covered, &next);
        ok = visit(context, cell->key.series, cell->key.start_ns, (double)(cell->sum / divisor), err);
    }
    buffer_free(&covered);
    return ok;
}
