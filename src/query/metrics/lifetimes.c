#include "query/metrics/lifetimes.h"

#include <stdlib.h>

#include "query/metrics/neighbours.h"

/* A group of lifetimes of one line, during which the line never falls wholly silent. */
typedef struct {
    lifetime *items;
    size_t count;
    int64_t last_ns;
} period;

static bool is_overdue(const period *p, const lifetime *l) {
    return p->last_ns - l->last_ns > interval_overdue_ns(l->interval_ns);
}

static bool has_ended(const period *p, const lifetime *l) { return l->gone_ns || is_overdue(p, l); }

static int by_last(const void *left, const void *right) {
    const lifetime *a = *(lifetime *const *)left, *b = *(lifetime *const *)right;
    return a->last_ns != b->last_ns ? COMPARE(a->last_ns, b->last_ns) : COMPARE(a->first_ns, b->first_ns);
}

static int by_first(const void *left, const void *right) {
    const lifetime *a = *(lifetime *const *)left, *b = *(lifetime *const *)right;
    return a->first_ns != b->first_ns ? COMPARE(a->first_ns, b->first_ns) : COMPARE(a->last_ns, b->last_ns);
}

static int by_peers(const void *left, const void *right) {
    return COMPARE((*(lifetime *const *)left)->peers, (*(lifetime *const *)right)->peers);
}

/* A series that has not shown its interval, and has not ended, may just export at another moment than `next`. */
static bool may_replace(const period *p, const lifetime *next, const lifetime *old) {
    if (next->first_ns < old->last_ns || next->first_ns == old->first_ns) return false;
    return old->is_regular || has_ended(p, old) || next->first_ns - old->last_ns >= old->interval_ns;
}

/* Makes `next` the replacement of `old`. If a stale marker ended a gauge just before the first point of its
 * replacement, the replacement counts from the marker on. */
static void replace(lifetime *old, lifetime *next) {
    old->ending = LIFETIME_REPLACED;
    old->until_ns = next->first_ns;
    next->is_replacement = true;
    if (old->is_gauge && old->gone_ns && !next->has_start &&
        next->first_ns - old->gone_ns <= interval_overdue_ns(next->interval_ns))
        next->from_ns = MIN(old->gone_ns, next->first_ns);
}

/* Makes each series that begins the replacement of the one that has been silent for longest, among those that have not
 * yet missed two exports. `ends` is scratch memory for `count` pointers. */
static void pair_up(const period *p, lifetime **members, size_t count, lifetime **ends, bool only_ended) {
    size_t end_count = 0;
    for (size_t i = 0; i < count; i++) {
        lifetime *l = members[i];
        bool has_stopped = only_ended ? has_ended(p, l) : l->last_ns < p->last_ns;
        if (has_stopped && l->ending != LIFETIME_REPLACED) ends[end_count++] = l;
    }
    if (end_count == 0) return;
    qsort(ends, end_count, sizeof(lifetime *), by_last);
    qsort(members, count, sizeof(lifetime *), by_first);
    for (size_t i = 0, oldest = 0; i < count; i++) {
        lifetime *next = members[i];
        while (oldest < end_count &&
               next->first_ns - ends[oldest]->last_ns > interval_lapsed_ns(ends[oldest]->interval_ns))
            oldest++;
        if (oldest == end_count || next->is_replacement || !may_replace(p, next, ends[oldest])) continue;
        replace(ends[oldest++], next);
    }
}

/* A replacement is first looked for among peers. Some senders name an instance in a point's attributes, so a series
 * that has surely ended may then be replaced by any other. */
static void find_replacements(const period *p, lifetime **scratch) {
    lifetime **members = scratch, **ends = scratch + p->count;
    for (size_t i = 0; i < p->count; i++) members[i] = &p->items[i];
    qsort(members, p->count, sizeof(lifetime *), by_peers);
    for (size_t first = 0, end = 0; first < p->count; first = end) {
        while (end < p->count && members[end]->peers == members[first]->peers) end++;
        if (end - first > 1) pair_up(p, members + first, end - first, ends, false);
    }
    pair_up(p, members, p->count, ends, true);
}

static void resolve_period(const period *p, lifetime **scratch) {
    for (lifetime *l = p->items; l < p->items + p->count; l++) {
        l->ending = is_overdue(p, l) ? LIFETIME_ENDED : LIFETIME_ONGOING;
        l->from_ns = l->first_ns;
        l->until_ns = p->last_ns;
    }
    find_replacements(p, scratch);
    int64_t first_ns = p->items[0].first_ns;
    for (lifetime *l = p->items; l < p->items + p->count; l++) {
        bool was_there = !l->has_start && !l->is_replacement && l->first_ns - first_ns < l->interval_ns;
        if (was_there) l->from_ns = first_ns;
    }
}

static void resolve_line(lifetime *line, size_t count, lifetime **scratch) {
    int64_t usual_ns = 0;
    for (size_t i = 0; i < count; i++) usual_ns = MAX(usual_ns, line[i].is_regular ? line[i].interval_ns : 0);
    for (size_t i = 0; i < count; i++) {
        if (line[i].interval_ns == 0) line[i].interval_ns = usual_ns ? usual_ns : INTERVAL_USUAL_NS;
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        period p = {.items = &line[first]};
        for (int64_t reach_ns = line[first].first_ns; end < count && line[end].first_ns <= reach_ns; end++) {
            p.last_ns = MAX(p.last_ns, line[end].last_ns);
            reach_ns = MAX(reach_ns, time_plus(line[end].last_ns, interval_lapsed_ns(line[end].interval_ns)));
        }
        p.count = end - first;
        resolve_period(&p, scratch);
    }
}

static int by_line_and_first(const void *left, const void *right) {
    const lifetime *a = left, *b = right;
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->first_ns, b->first_ns);
}

bool lifetimes_resolve(buffer *all) {
    buffer_sort(all, sizeof(lifetime), by_line_and_first);
    lifetime *items = BUFFER_ITEMS(all, lifetime);
    size_t count = BUFFER_COUNT(all, lifetime);
    buffer scratch = {.account = all->account};
    bool ok = count == 0 || buffer_reserve(&scratch, 2 * count * sizeof(lifetime *));
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && items[end].line == items[first].line) end++;
        resolve_line(items + first, end - first, BUFFER_ITEMS(&scratch, lifetime *));
    }
    buffer_free(&scratch);
    return ok;
}
