/* A witness is a series of the same resource that has points from before the birth, whatever the query's filter says.
 * A sibling is a witness of the newcomer's own metric. Replicas can share a resource, and the first export that was
 * stored can be incomplete, so one earlier point is not always enough. A birth with a start time is proved by:
 *
 *     a total with the very same start time, which is of the same process; or
 *     any witness with two earlier points.
 *
 * One without a start time may be an old total with new labels, so its witness must go on beside it. It is proved by:
 *
 *     a sibling whose second point is no later than the newcomer's first; or
 *     any witness with two earlier points, unless a sibling ends just as the newcomer begins.
 *
 * Siblings from the hour before are asked first. For the processes that are left, a count of points names a few more
 * metrics. Last come the siblings from the day before.
 *
 * Most births are those of new processes, which have no witness. So the summaries of whole days first show when each
 * process began to send a metric, and it is read closely only around the births that came later. */
#include "query/metrics/births.h"

#include <stdlib.h>

#include "base/table.h"
#include "query/metrics/neighbours.h"

/* At most this many other metrics are searched for witnesses, since each costs a scan. The processes of one service
 * share those scans. */
#define OTHER_NAMES_MAX 8
/* Each process names several metrics, since its busiest may itself be as new as the series in question. */
#define OTHER_NAMES_PER_PROCESS 3

/* What witnesses have shown about one birth. It also holds for the later births of the same process. */
typedef struct {
    int64_t export_ns;          /* The latest export before it. */
    int64_t goes_on_ns;         /* The last point of the witnesses that have two points before it. */
    int64_t sibling_goes_on_ns; /* The last point of the siblings that began before it, and have two points by then. */
    int64_t sibling_ended_ns;   /* The last point of the siblings that ended before it. */
} evidence;

typedef struct {
    slice name;
    bool is_total;
    uint64_t points;
} other_metric;

typedef struct {
    birth *births; /* In order of time. */
    evidence *evidence;
    size_t count;
    bool is_settled;                              /* All its births are proved. */
    int64_t second_ns;                            /* When a series first had two points. */
    int64_t began_ns, siblings_began_ns;          /* Its first point of the metric being scanned, and of the query's. */
    other_metric others[OTHER_NAMES_PER_PROCESS]; /* The one most likely to have a witness is first. */
} process;

typedef struct {
    process *of;
    int64_t first_ns, second_ns, last_ns;
} witness;

typedef struct {
    const process *of;
    int64_t start_ns;
} start_key;

typedef struct {
    downsample_sink downsamples;
    point_count_sink counter;
    query *query;
    slice name;
    int64_t reach_ns; /* How long before a birth witnesses are looked for. */
    scan scan;
    table processes; /* By hash. */
    table witnesses; /* By series id, for one scan. */
    table starts;    /* The time of the first point that has each start_key. */
} search;

/* Returns the latest time that belongs to an export before the one that brought the birth. */
static int64_t before_export_ns(const birth *b) { return b->time_ns - SAME_EXPORT_NS; }

/* A scraper reports this of its target: 1 if it answered, and otherwise 0. */
#define TARGET_IS_UP "up"

/* Prometheus makes these itself, under the target's labels, also while the target does not answer. */
static bool is_made_by_scraper(slice name) {
    return slice_starts_with(name, SLICE("scrape_")) || slice_starts_with(name, SLICE("ALERTS")) ||
           slice_contains(name, SLICE(":"));
}

/* Returns the index of the first birth whose export is later than the one at `time_ns`, or p->count. */
static size_t first_birth_after(const process *p, int64_t time_ns) {
    size_t low = 0, high = p->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (before_export_ns(&p->births[middle]) < time_ns) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static process *unsettled_process(const search *s, const source *from) {
    uint64_t hash = hash_bytes(from->resource);
    process *p = table_find(&s->processes, SLICE_OF_OBJECT(hash));
    return p && !p->is_settled ? p : NULL;
}

/* ---- Scanning for witnesses ---- */

static bool open_witness(downsample_sink *self, const series *of, void **handle, error *err) {
    search *s = CONTAINER_OF(self, search, downsamples);
    process *p = unsettled_process(s, of->source);
    *handle = NULL;
    if (!p) return true;
    bool added;
    witness *w = *handle = table_upsert(&s->witnesses, SLICE_OF_OBJECT(of->id), &added);
    if (!w) return query_no_memory(s->query, err);
    if (added) *w = (witness){.of = p, .first_ns = NEVER_NS, .second_ns = NEVER_NS};
    return true;
}

static void note_point(witness *w, int64_t time_ns) {
    if (time_ns == w->first_ns) return;
    w->second_ns = MIN(w->second_ns, MAX(w->first_ns, time_ns));
    w->first_ns = MIN(w->first_ns, time_ns);
}

/* A downsample keeps the times of its ends only, so the points between them are taken to be evenly spaced. */
static void note_exports(process *p, point_times times) {
    int64_t spacing_ns = MAX(point_times_spacing_ns(times), 1);
    for (size_t i = first_birth_after(p, times.first_ns); i < p->count; i++) {
        int64_t limit_ns = before_export_ns(&p->births[i]);
        bool is_past = times.last_ns <= limit_ns;
        int64_t export_ns = is_past ? times.last_ns : MAX(p->births[i].time_ns - spacing_ns, times.first_ns);
        p->evidence[i].export_ns = MAX(p->evidence[i].export_ns, export_ns);
        if (is_past) break;
    }
}

static bool add_witness_points(downsample_sink *self, void *handle, const downsample *d, uint64_t arrival, error *err) {
    (void)arrival;
    search *s = CONTAINER_OF(self, search, downsamples);
    if (slice_equal(self->name, SLICE(TARGET_IS_UP)) && d->min == 0) return true;
    witness *w = handle;
    point_times times = point_times_of(d);
    note_point(w, times.first_ns);
    note_point(w, times.first_ns + point_times_spacing_ns(times));
    w->last_ns = MAX(w->last_ns, times.last_ns);
    note_exports(w->of, times);

    start_key key = {w->of, point_subseries(&d->first)};
    if (key.start_ns == 0) return true;
    bool added;
    int64_t *first_ns = table_upsert(&s->starts, SLICE_OF_OBJECT(key), &added);
    if (!first_ns) return query_no_memory(s->query, err);
    *first_ns = added ? times.first_ns : MIN(*first_ns, times.first_ns);
    return true;
}

/* Adds what a witness shows to its process's evidence. Call it once all its downsamples have been scanned. */
static void note_witness(const witness *w, bool is_sibling) {
    process *p = w->of;
    p->second_ns = MIN(p->second_ns, w->second_ns);
    size_t next = first_birth_after(p, w->second_ns);
    if (next < p->count) p->evidence[next].goes_on_ns = MAX(p->evidence[next].goes_on_ns, w->last_ns);
    if (!is_sibling) return;
    next = first_birth_after(p, MAX(w->first_ns, w->second_ns - 2 * SAME_EXPORT_NS));
    if (next < p->count) p->evidence[next].sibling_goes_on_ns = MAX(p->evidence[next].sibling_goes_on_ns, w->last_ns);
    next = first_birth_after(p, w->last_ns);
    if (next < p->count) p->evidence[next].sibling_ended_ns = MAX(p->evidence[next].sibling_ended_ns, w->last_ns);
}

static bool is_proved_without_start(const birth *b, const evidence *e) {
    int64_t limit_ns = before_export_ns(b);
    if (e->sibling_goes_on_ns > limit_ns) return true;
    bool may_be_relabelled = b->time_ns - e->sibling_ended_ns <= interval_overdue_ns(b->time_ns - e->export_ns);
    return e->goes_on_ns > limit_ns && !may_be_relabelled;
}

static bool is_proved(const search *s, const process *p, const birth *b, const evidence *e) {
    int64_t limit_ns = before_export_ns(b);
    if (e->export_ns == 0 || b->time_ns - e->export_ns > s->reach_ns) return false;
    if (b->start_ns == 0) return b->series_is_new && is_proved_without_start(b, e);
    start_key key = {p, b->start_ns};
    const int64_t *first_ns = table_find(&s->starts, SLICE_OF_OBJECT(key));
    return (first_ns && *first_ns <= limit_ns) || (b->series_is_new && p->second_ns <= limit_ns);
}

static void resolve_births(const search *s, process *p) {
    evidence so_far = {0};
    p->is_settled = true;
    for (size_t i = 0; i < p->count; i++) {
        so_far.export_ns = MAX(so_far.export_ns, p->evidence[i].export_ns);
        so_far.goes_on_ns = MAX(so_far.goes_on_ns, p->evidence[i].goes_on_ns);
        so_far.sibling_goes_on_ns = MAX(so_far.sibling_goes_on_ns, p->evidence[i].sibling_goes_on_ns);
        so_far.sibling_ended_ns = MAX(so_far.sibling_ended_ns, p->evidence[i].sibling_ended_ns);
        if (p->births[i].absent_ns) continue;
        if (is_proved(s, p, &p->births[i], &so_far)) {
            p->births[i].absent_ns = so_far.export_ns;
        } else {
            p->is_settled = false;
        }
    }
}

static scan whole_days(scan s) {
    s.from_ns -= s.from_ns % DAY_NS;
    s.to_ns = clock_round_up(s.to_ns, DAY_NS);
    s.step_ns = 0;
    return s;
}

/* Narrows the scan to the times that can hold witnesses for the births that are not yet proved. With `only_later`, it
 * considers only the births that came after their process's `began_ns`. Returns false if there is no such birth. */
static bool aim_scan(search *s, bool only_later) {
    s->scan.from_ns = NEVER_NS;
    s->scan.to_ns = 0;
    for (size_t i = 0; i < table_count(&s->processes); i++) {
        const process *p = table_at(&s->processes, i);
        for (const birth *b = p->births; b < p->births + p->count; b++) {
            if (b->absent_ns || (only_later && p->began_ns > before_export_ns(b))) continue;
            s->scan.from_ns = CLAMP(b->time_ns - s->reach_ns, 0, s->scan.from_ns);
            s->scan.to_ns = MAX(s->scan.to_ns, time_plus(b->time_ns, SAME_EXPORT_NS));
        }
    }
    if (s->scan.to_ns == 0) return false;
    /* Summaries answer for whole steps, and an hour whose rows are gone is found only where it begins. */
    s->scan.from_ns -= s->scan.from_ns % HOUR_NS;
    s->scan.to_ns = clock_round_up(s->scan.to_ns, MIN(s->scan.step_ns, HOUR_NS));
    return true;
}

static bool open_process(downsample_sink *self, const series *of, void **handle, error *err) {
    (void)err;
    *handle = unsettled_process(CONTAINER_OF(self, search, downsamples), of->source);
    return true;
}

static bool note_beginning(downsample_sink *self, void *handle, const downsample *d, uint64_t arrival, error *err) {
    (void)self;
    (void)arrival;
    (void)err;
    process *p = handle;
    p->began_ns = MIN(p->began_ns, d->first.time_ns);
    return true;
}

static bool find_beginnings(search *s, slice name, error *err) {
    for (size_t i = 0; i < table_count(&s->processes); i++)
        ((process *)table_at(&s->processes, i))->began_ns = NEVER_NS;
    if (!aim_scan(s, false)) return true;
    scan days = whole_days(s->scan);
    s->downsamples = (downsample_sink){.name = name, .open = open_process, .add = note_beginning};
    return engine_scan_downsamples(s->query->engine, &days, &s->downsamples, err);
}

static bool scan_metric(search *s, slice name, error *err) {
    engine *e = s->query->engine;
    s->downsamples = (downsample_sink){.name = name, .open = open_witness, .add = add_witness_points};
    table_init(&s->witnesses, sizeof(witness), s->query->memory);
    bool ok = engine_scan_downsamples(e, &s->scan, &s->downsamples, err);
    bool are_siblings = slice_equal(name, s->name);
    for (size_t i = 0; i < table_count(&s->witnesses); i++) note_witness(table_at(&s->witnesses, i), are_siblings);
    table_free(&s->witnesses);
    for (size_t i = 0; i < table_count(&s->processes); i++) resolve_births(s, table_at(&s->processes, i));
    return ok;
}

/* ---- Other metrics ---- */

static bool is_likelier(other_metric a, other_metric b) {
    return a.is_total != b.is_total ? a.is_total : a.points > b.points;
}

/* A count of points may give a metric in several parts. It is ranked by the largest. */
static bool consider_metric(point_count_sink *self, const source *from, const metric *m, uint64_t points,
                            uint64_t arrival, error *err) {
    (void)arrival;
    search *s = CONTAINER_OF(self, search, counter);
    process *p = unsettled_process(s, from);
    if (!p || slice_equal(m->name, s->name) || is_made_by_scraper(m->name)) return true;
    other_metric found = {.name = m->name, .is_total = metric_measures_what(m) == MEASURES_TOTAL, .points = points};
    size_t place = 0;
    while (place + 1 < COUNT(p->others) && !slice_equal(p->others[place].name, found.name)) place++;
    if (!is_likelier(found, p->others[place])) return true;
    if (!arena_keep(&s->processes.memory, &found.name)) return query_no_memory(s->query, err);
    for (; place > 0 && is_likelier(found, p->others[place - 1]); place--) p->others[place] = p->others[place - 1];
    p->others[place] = found;
    return true;
}

static bool scan_other_metrics(search *s, error *err) {
    engine *e = s->query->engine;
    if (!aim_scan(s, false)) return true;
    scan days = whole_days(s->scan); /* Summaries can answer for whole days. */
    if (!engine_count_points(e, &days, &s->counter, err)) return false;

    slice scanned[OTHER_NAMES_MAX];
    size_t scanned_count = 0;
    for (size_t rank = 0; rank < OTHER_NAMES_PER_PROCESS; rank++) {
        for (size_t i = 0; i < table_count(&s->processes) && scanned_count < OTHER_NAMES_MAX; i++) {
            const process *p = table_at(&s->processes, i);
            slice name = p->others[rank].name;
            bool is_wanted = !p->is_settled && name.len;
            for (size_t k = 0; is_wanted && k < scanned_count; k++) is_wanted = !slice_equal(scanned[k], name);
            if (!is_wanted) continue;
            scanned[scanned_count++] = name;
            if (!find_beginnings(s, name, err)) return false;
            if (aim_scan(s, true) && !scan_metric(s, name, err)) return false;
        }
    }
    return true;
}

/* ---- The search ---- */

static bool scan_near_siblings(search *s, error *err) {
    s->reach_ns = DAY_NS; /* The beginnings then serve scan_distant_siblings too. */
    if (!find_beginnings(s, s->name, err)) return false;
    for (size_t i = 0; i < table_count(&s->processes); i++) {
        process *p = table_at(&s->processes, i);
        p->siblings_began_ns = p->began_ns;
    }
    s->reach_ns = NEIGHBOURS_NEAR_NS;
    if (!aim_scan(s, true)) return true;
    return scan_metric(s, s->name, err);
}

/* Looks a day back, for a process that exports seldom or whose exports were lost for hours. This reads only summaries
 * of whole days. */
static bool scan_distant_siblings(search *s, error *err) {
    for (size_t i = 0; i < table_count(&s->processes); i++) {
        process *p = table_at(&s->processes, i);
        p->began_ns = p->siblings_began_ns;
    }
    s->reach_ns = DAY_NS;
    if (!aim_scan(s, true)) return true;
    s->scan = whole_days(s->scan);
    s->scan.step_ns = DAY_NS;
    return scan_metric(s, s->name, err);
}

static int by_process_and_time(const void *left, const void *right) {
    const birth *a = left, *b = right;
    return a->process != b->process ? COMPARE(a->process, b->process) : COMPARE(a->time_ns, b->time_ns);
}

static bool list_processes(search *s, birth *list, size_t count) {
    evidence *all = ARENA_ARRAY(&s->processes.memory, evidence, count);
    if (!all) return false;
    qsort(list, count, sizeof *list, by_process_and_time);
    for (size_t i = 0; i < count; i++) {
        bool added;
        process *p = table_upsert(&s->processes, SLICE_OF_OBJECT(list[i].process), &added);
        if (!p) return false;
        if (added) *p = (process){.births = &list[i], .evidence = &all[i], .second_ns = NEVER_NS};
        p->count++;
    }
    return true;
}

bool births_find(query *q, const scan *points, slice name, birth *list, size_t count, error *err) {
    if (count == 0) return true;
    search s = {.counter.add = consider_metric, .query = q, .name = name, .scan = *points};
    s.scan.filter = &(filter){.subject = FILTER_SERIES};
    s.scan.caveats = &(scan_caveats){0};
    table_init(&s.processes, sizeof(process), q->memory);
    table_init(&s.starts, sizeof(int64_t), q->memory);
    bool ok = true;
    if (!list_processes(&s, list, count)) ok = query_no_memory(q, err);
    ok = ok && scan_near_siblings(&s, err) && scan_other_metrics(&s, err) && scan_distant_siblings(&s, err);
    table_free(&s.processes);
    table_free(&s.starts);
    return ok;
}
