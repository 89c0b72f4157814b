#include "query/metrics/gauge_silences.h"

#include <stdlib.h>

/* A gauge keeps its value through a silence of this long, however often it is exported, as it does in Prometheus. */
#define SILENCE_BRIDGED_NS (5 * MINUTE_NS)
/* A step that lacks less than one in this many of its points is not read again: a few exports are always lost. */
#define LOSSES_IGNORED 50
/* A stale marker can show an absence of a single export, which no downsample does. So steps with markers are read again
 * point by point, if they span no more than this. */
#define POINTS_REREAD_NS DAY_NS

/* ---- The list ---- */

/* Orders gauges so that the peers of one line are next to each other, in order of their first points. */
static int by_peers(const void *left, const void *right) {
    const gauge *a = left, *b = right;
    if (a->series->line != b->series->line) return COMPARE(a->series->line, b->series->line);
    if (a->series->peers != b->series->peers) return COMPARE(a->series->peers, b->series->peers);
    return a->first_ns != b->first_ns ? COMPARE(a->first_ns, b->first_ns) : COMPARE(a->last_ns, b->last_ns);
}

static bool are_peers(const gauge *a, const gauge *b) {
    return a->series->line == b->series->line && a->series->peers == b->series->peers;
}

/* Lists the times of a gauge's stale markers, in order. Returns false if there is no memory. */
static bool list_markers(gauge_list *gauges, gauge *g) {
    size_t count = 0;
    for (const stale_marker *m = g->series->markers; m; m = m->next) count++;
    if (count == g->marker_count) return true;
    int64_t *times_ns = ARENA_ARRAY(&gauges->memory, int64_t, count);
    if (!times_ns) return false;
    g->markers_ns = times_ns;
    g->marker_count = 0;
    for (const stale_marker *m = g->series->markers; m; m = m->next) times_ns[g->marker_count++] = m->time_ns;
    qsort(times_ns, count, sizeof *times_ns, time_compare);
    return true;
}

bool gauge_list_make(series_steps *steps, const table *all, gauge_list *out, error *err) {
    *out = (gauge_list){.memory.account = steps->query->memory};
    for (size_t i = 0; i < table_count(all); i++) {
        const series_state *s = table_at(all, i);
        if (!s->latest_step) continue;
        if (!out->items) out->items = ARENA_ARRAY(&out->memory, gauge, table_count(all) - i);
        if (!out->items) return query_no_memory(steps->query, err);
        step_list own;
        if (!series_steps_list(steps, s, &own, err)) return false;
        out->items[out->count++] = (gauge){.series = s,
                                           .first_ns = own.items[0]->times.first_ns,
                                           .last_ns = own.items[own.count - 1]->times.last_ns,
                                           .interval_ns = MIN(step_list_interval_ns(own), NEIGHBOURS_NEAR_NS)};
        if (!list_markers(out, &out->items[out->count - 1])) return query_no_memory(steps->query, err);
    }
    if (out->count) qsort(out->items, out->count, sizeof *out->items, by_peers);
    return true;
}

void gauge_list_free(gauge_list *gauges) { arena_free(&gauges->memory); }

/* Whether the next peer to begin also ends within `time`, as an instance does that is deployed and rolled back. */
static bool has_stand_in(const gauge_list *gauges, const gauge *g, time_range time) {
    gauge sought = {.series = g->series, .first_ns = time.from_ns, .last_ns = NEVER_NS};
    size_t low = 0, high = gauges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_peers(&gauges->items[middle], &sought) <= 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < gauges->count && are_peers(&gauges->items[low], g) && gauges->items[low].last_ns < time.to_ns;
}

/* Whether a silence of `silent_ns`, somewhere within `time`, is too long to be explained by lost exports. */
static bool is_too_long(const gauge_list *gauges, const gauge *g, int64_t silent_ns, time_range time) {
    if (silent_ns <= interval_lapsed_ns(g->interval_ns)) return false;
    return silent_ns > SILENCE_BRIDGED_NS || has_stand_in(gauges, g, time);
}

/* Returns the time of the first stale marker that is inside `time` and at neither end of it, or 0. */
static int64_t marker_within_ns(const gauge *g, time_range time) {
    size_t low = 0, high = g->marker_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (g->markers_ns[middle] <= time.from_ns) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < g->marker_count && g->markers_ns[low] < time.to_ns ? g->markers_ns[low] : 0;
}

bool gauge_is_gone(const gauge_list *gauges, const gauge *g, time_range between) {
    return marker_within_ns(g, between) || is_too_long(gauges, g, between.to_ns - between.from_ns, between);
}

int64_t gauge_gone_ns(const gauge_list *gauges, const gauge *g, time_range silence) {
    silence.to_ns = marker_within_ns(g, silence);
    return silence.to_ns && !is_too_long(gauges, g, silence.to_ns - silence.from_ns, silence) ? silence.to_ns : 0;
}

/* ---- Silences inside steps ---- */

typedef struct {
    gauge *of;
    point_times times;
} fine_downsample;

typedef struct {
    downsample_sink sink;
    query *query;
    table *all;
    gauge **suspects; /* By the series' number, or NULL. */
    time_range time;  /* It spans the steps that may hide a silence. */
    bool has_markers; /* Some of those steps have a stale marker. */
    buffer downsamples;
} reread;

/* A gauge's own steps overstate its interval if they hide silences, so its peers' median is a second opinion. */
static int64_t usual_interval_ns(const gauge *first, const gauge *end) {
    duration_median intervals = {0};
    for (const gauge *g = first; g < end; g++) duration_median_add(&intervals, g->interval_ns);
    return duration_median_ns(intervals);
}

static bool lacks_points(const gauge_list *gauges, const gauge *g, point_times times) {
    if (point_times_spacing_ns(times) <= g->interval_ns) return false;
    int64_t span_ns = times.last_ns - times.first_ns;
    int64_t longest_ns = span_ns - (int64_t)(times.points - 2) * g->interval_ns;
    return longest_ns >= span_ns / LOSSES_IGNORED &&
           is_too_long(gauges, g, longest_ns, (time_range){times.first_ns, times.last_ns});
}

static void suspect_steps(reread *r, const gauge_list *gauges, gauge *g, int64_t usual_ns) {
    gauge assumed = *g;
    assumed.interval_ns = MIN(g->interval_ns, usual_ns);
    for (const series_step *step = g->series->latest_step; step; step = step->earlier) {
        point_times times = step->times;
        if (times.points < 2 || times.first_ns < r->query->from_ns || times.first_ns >= r->query->to_ns) continue;
        time_range time = {times.first_ns, times.last_ns};
        bool has_marker = marker_within_ns(g, time);
        if (!has_marker && !lacks_points(gauges, &assumed, times)) continue;
        r->has_markers |= has_marker;
        r->suspects[g->series->number] = g;
        r->time = (time_range){MIN(r->time.from_ns, time.from_ns), MAX(r->time.to_ns, time.to_ns)};
    }
}

/* Whether a gauge is the only one of its line. The line's values then do not depend on when it was gone. */
static bool is_alone(const gauge_list *gauges, size_t index) {
    size_t line = gauges->items[index].series->line;
    return (index == 0 || gauges->items[index - 1].series->line != line) &&
           (index + 1 == gauges->count || gauges->items[index + 1].series->line != line);
}

static void find_suspects(reread *r, gauge_list *gauges) {
    for (size_t first = 0, end = 0; first < gauges->count; first = end) {
        while (end < gauges->count && are_peers(&gauges->items[end], &gauges->items[first])) end++;
        if (is_alone(gauges, first)) continue;
        int64_t usual_ns = usual_interval_ns(&gauges->items[first], &gauges->items[end]);
        for (size_t i = first; i < end; i++) suspect_steps(r, gauges, &gauges->items[i], usual_ns);
    }
}

static bool open_suspect(downsample_sink *self, const series *s, void **handle, error *err) {
    (void)err;
    const reread *r = CONTAINER_OF(self, reread, sink);
    hash128 id = series_state_id(s);
    const series_state *known = table_find(r->all, SLICE_OF_OBJECT(id));
    *handle = known ? r->suspects[known->number] : NULL;
    return true;
}

static bool add_fine_downsample(downsample_sink *self, void *handle, const downsample *given, uint64_t arrival,
                                error *err) {
    (void)arrival;
    reread *r = CONTAINER_OF(self, reread, sink);
    fine_downsample kept = {.of = handle, .times = point_times_of(given)};
    BUFFER_PUSH(&r->downsamples, kept);
    return buffer_ok(&r->downsamples, err);
}

static bool add_fine_marker(downsample_sink *self, void *handle, int64_t time_ns, error *err) {
    const reread *r = CONTAINER_OF(self, reread, sink);
    series_state *s = table_at(r->all, ((gauge *)handle)->series->number);
    if (!series_state_mark(s, time_ns, &r->all->memory)) return query_no_memory(r->query, err);
    return true;
}

static int by_gauge_and_time(const void *left, const void *right) {
    const fine_downsample *a = left, *b = right;
    if (a->of != b->of) return COMPARE(a->of->series->number, b->of->series->number);
    return COMPARE(a->times.first_ns, b->times.first_ns);
}

/* Sets a gauge's `hidden` from its finer downsamples, which are in order of time. Returns false if there is no
 * memory. */
static bool note_hidden(gauge_list *gauges, const fine_downsample *downsamples, size_t count) {
    gauge *g = downsamples[0].of;
    duration_median spacing = {0};
    for (size_t i = 0; i < count; i++)
        duration_median_add_spacing(&spacing, i ? downsamples[i - 1].times.last_ns : 0, downsamples[i].times);
    if (spacing.count) g->interval_ns = MIN(g->interval_ns, duration_median_ns(spacing));

    time_range *hidden = ARENA_ARRAY(&gauges->memory, time_range, count);
    if (!hidden || !list_markers(gauges, g)) return false;
    g->hidden = hidden;
    int64_t reach_ns = downsamples[0].times.last_ns;
    for (size_t i = 1; i < count; i++) {
        time_range between = {reach_ns, downsamples[i].times.first_ns};
        if (gauge_is_gone(gauges, g, between)) hidden[g->hidden_count++] = between;
        reach_ns = MAX(reach_ns, downsamples[i].times.last_ns);
    }
    return true;
}

bool gauge_list_find_hidden(gauge_list *gauges, query *q, table *all, const scan *points, slice name, error *err) {
    if (gauges->count < 2) return true;
    reread r = {.sink = {.name = name, .open = open_suspect, .add = add_fine_downsample, .mark = add_fine_marker},
                .query = q,
                .all = all,
                .suspects = ARENA_ARRAY(&gauges->memory, gauge *, table_count(all)),
                .time = {.from_ns = NEVER_NS},
                .downsamples.account = q->memory};
    if (!r.suspects) return query_no_memory(q, err);
    find_suspects(&r, gauges);
    r.sink.wants_points = r.has_markers && r.time.to_ns - r.time.from_ns <= POINTS_REREAD_NS;
    bool ok = true;
    if (r.time.to_ns != 0) ok = neighbours_scan_finely(q, points, r.time.from_ns, r.time.to_ns, &r.sink, err);
    buffer_sort(&r.downsamples, sizeof(fine_downsample), by_gauge_and_time);
    const fine_downsample *downsamples = BUFFER_ITEMS(&r.downsamples, fine_downsample);
    for (size_t first = 0, end = 0, count = BUFFER_COUNT(&r.downsamples, fine_downsample); ok && first < count;
         first = end) {
        while (end < count && downsamples[end].of == downsamples[first].of) end++;
        if (!note_hidden(gauges, downsamples + first, end - first)) ok = query_no_memory(q, err);
    }
    buffer_free(&r.downsamples);
    return ok;
}
