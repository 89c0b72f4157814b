/* Each project has one open-addressed table, with a slot for each active series and one for each of their metrics. The
 * keys are short hashes: when two series collide, one merely gets in uncounted. Slots are never removed; once in each
 * period, a table that has silent series is built again without them. */
#include "codec/otlp/series_limit.h"

#include <stdlib.h>

#include "base/mutex.h"
#include "base/table.h"

#define MEMORY_SHARE 8
#define SILENCE_PERIODS (SERIES_SILENCE_NS / SERIES_PERIOD_NS)
#define SPARE_SLOTS 64
/* A slot has one of the first two in place of a series' hash, so no such hash is lower than the third. */
#define VACANT 0U
#define WHOLE_METRIC 1U
#define SERIES_HASH_MIN 2U

typedef struct {
    uint32_t metric_hash, series_hash;
    union {
        uint32_t period;       /* When a series was last reported. */
        uint32_t series_count; /* How many active series a metric has. */
    };
} slot;

typedef struct {
    slot *slots;
    size_t capacity, used, series_count;
} active_set;

struct series_limit {
    series_bounds bounds;
    size_t max_used; /* The slots that all projects may use. A table has at most about twice as many as it uses. */

    mutex lock; /* Guards all that follows. */
    account memory;
    table projects; /* An active_set for each project. */
    size_t used;
    uint32_t swept_period;
};

series_limit *series_limit_create(series_bounds bounds, budget *memory) {
    series_limit *l = malloc(sizeof *l);
    if (!l) return NULL;
    *l = (series_limit){
        .bounds = bounds, .max_used = memory->limit / MEMORY_SHARE / (2 * sizeof(slot)), .memory.from = memory};
    mutex_init(&l->lock);
    table_init(&l->projects, sizeof(active_set), &l->memory);
    return l;
}

static void free_slots(series_limit *l, const active_set *set) {
    account_free(&l->memory, set->slots, set->capacity * sizeof(slot));
}

void series_limit_destroy(series_limit *l) {
    if (!l) return;
    for (size_t i = 0; i < table_count(&l->projects); i++) free_slots(l, table_at(&l->projects, i));
    table_free(&l->projects);
    mutex_destroy(&l->lock);
    free(l);
}

/* The slot with this key, or the vacant one where it belongs. */
static slot *find(const active_set *set, uint32_t metric_hash, uint32_t series_hash) {
    size_t i = (uint64_t)(metric_hash ^ series_hash) * set->capacity >> 32;
    for (;; i = i + 1 == set->capacity ? 0 : i + 1) { /* Ends: a quarter of the slots is vacant. */
        slot *at = &set->slots[i];
        if (at->series_hash == VACANT || (at->series_hash == series_hash && at->metric_hash == metric_hash)) return at;
    }
}

static void insert(active_set *set, slot added) {
    *find(set, added.metric_hash, added.series_hash) = added;
    slot *whole = find(set, added.metric_hash, WHOLE_METRIC);
    set->used += whole->series_hash == VACANT ? 2 : 1;
    *whole =
        (slot){.metric_hash = added.metric_hash, .series_hash = WHOLE_METRIC, .series_count = whole->series_count + 1};
    set->series_count++;
}

static bool is_series(const slot *s) { return s->series_hash >= SERIES_HASH_MIN; }
static bool is_silent(const slot *s, uint32_t period) { return is_series(s) && s->period + SILENCE_PERIODS < period; }

static size_t count_silent(const active_set *set, uint32_t period) {
    size_t count = 0;
    for (size_t i = 0; i < set->capacity; i++) count += is_silent(&set->slots[i], period);
    return count;
}

static bool rebuild(series_limit *l, active_set *set, uint32_t period, error *err) {
    assert(mutex_is_held(&l->lock));
    active_set next = {.capacity = 2 * (set->used - count_silent(set, period)) + SPARE_SLOTS};
    next.slots = account_realloc(&l->memory, NULL, 0, next.capacity * sizeof(slot));
    if (!next.slots) return error_fail(err, ERR_BUSY, "there is no memory for new series");
    memset(next.slots, 0, next.capacity * sizeof(slot));
    for (const slot *s = set->slots; s && s < set->slots + set->capacity; s++) {
        if (is_series(s) && !is_silent(s, period)) insert(&next, *s);
    }
    l->used -= set->used - next.used;
    free_slots(l, set);
    *set = next;
    return true;
}

/* Drops the silent series of every project. */
static bool sweep(series_limit *l, uint32_t period, error *err) {
    assert(mutex_is_held(&l->lock));
    for (size_t i = 0; i < table_count(&l->projects); i++) {
        active_set *set = table_at(&l->projects, i);
        if (count_silent(set, period) && !rebuild(l, set, period, err)) return false;
    }
    l->swept_period = period;
    return true;
}

static bool check_bounds(const series_limit *l, const active_set *set, uint32_t metric_hash, error *err) {
    if (find(set, metric_hash, WHOLE_METRIC)->series_count >= l->bounds.per_metric) {
        return error_fail(err, ERR_LIMIT, "the metric has %zu active series, which is --max-series-per-metric",
                          l->bounds.per_metric);
    }
    if (set->series_count < l->bounds.per_project) return true;
    return error_fail(err, ERR_LIMIT, "the project has %zu active series, which is --max-series",
                      l->bounds.per_project);
}

static bool admit(series_limit *l, const series_report *report, slot wanted, error *err) {
    l->memory.deadline_ns = report->deadline_ns;
    /* Requests from either side of a period's end may take turns. Further back, the clock has been set. */
    bool swept = wanted.period == l->swept_period || wanted.period + 1 == l->swept_period;
    if (!swept && !sweep(l, wanted.period, err)) return false;
    active_set *set = table_upsert(&l->projects, SLICE_OF_OBJECT(report->project), NULL);
    if (!set) return error_no_memory(err);
    if ((set->used + 2) * 4 > set->capacity * 3 && !rebuild(l, set, wanted.period, err)) return false;

    slot *known = find(set, wanted.metric_hash, wanted.series_hash);
    if (known->series_hash != VACANT) {
        known->period = MAX(known->period, wanted.period);
        return true;
    }
    if (!report->stored && !check_bounds(l, set, wanted.metric_hash, err)) return false;
    if (l->used >= l->max_used)
        return error_fail(err, ERR_LIMIT, "--memory-limit has room for about %zu active series", l->max_used);
    l->used -= set->used;
    insert(set, wanted);
    l->used += set->used;
    return true;
}

bool series_limit_admit(series_limit *l, const series_report *report, const series *s, error *err) {
    slot wanted = {.metric_hash = (uint32_t)hash_bytes(s->metric->name),
                   .series_hash = MAX((uint32_t)s->id.low, SERIES_HASH_MIN),
                   .period = (uint32_t)series_report_key(report)};
    mutex_lock(&l->lock);
    bool ok = admit(l, report, wanted, err);
    mutex_unlock(&l->lock);
    return ok;
}
