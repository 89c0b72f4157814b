#include "query/metrics/subseries_set.h"

typedef struct {
    point_extra extra;
    size_t capacity; /* The bytes that `extra.buckets` can hold. */
} kept_extra;

static int precedence_compare(precedence a, precedence b) {
    return a.arrival != b.arrival ? COMPARE(a.arrival, b.arrival) : COMPARE(a.given, b.given);
}

static bool is_later(int64_t time_ns, precedence when, int64_t other_ns, precedence other) {
    return time_ns != other_ns ? time_ns > other_ns : precedence_compare(when, other) > 0;
}

bool kept_downsample_is_before(const kept_downsample *kept, int64_t next_ns, precedence next) {
    return is_later(next_ns, next, kept->downsample.last.time_ns, kept->last);
}

void subseries_set_init(subseries_set *set, query *q, const scan *points, downsample_sink *owner, const table *known) {
    *set = (subseries_set){.owner = owner, .query = q, .points = points, .series = known};
    set->scratch.account = set->sorted.account = q->memory;
    table_init(&set->all_subseries, sizeof(subseries), q->memory);
    table_init(&set->overlaps, sizeof(overlap_state), q->memory);
}

void subseries_set_free(subseries_set *set) {
    table_free(&set->all_subseries);
    table_free(&set->overlaps);
    buffer_free(&set->scratch);
    buffer_free(&set->sorted);
}

subseries *subseries_set_find(subseries_set *set, series_state *s, const point *p, bool create) {
    subseries key = {.series = s,
                     .start_ns = metric_measures_what(&s->metric) == MEASURES_TOTAL ? point_subseries(p) : 0};
    if (s->recent && s->recent->start_ns == key.start_ns) return s->recent;
    slice key_bytes = {(const char *)&key, offsetof(subseries, latest)};
    bool added = false;
    s->recent =
        create ? table_upsert(&set->all_subseries, key_bytes, &added) : table_find(&set->all_subseries, key_bytes);
    if (s->recent && added) *s->recent = key;
    return s->recent;
}

/* Makes a point independent of the scan's memory. `reused` is the `extra` of a point that this one replaces, or NULL.
 * Returns false if there is no memory. */
static bool keep_point(subseries_set *set, series_state *s, point *p, const point_extra *reused) {
    const point_extra *given = p->extra;
    p->series = &s->series;
    p->extra = NULL;
    if (metric_is_number(&s->metric)) return true;
    kept_extra *kept = reused ? CONTAINER_OF(reused, kept_extra, extra) : NULL;
    if (!kept || kept->capacity < given->buckets.len) {
        size_t capacity = given->buckets.len + (kept ? given->buckets.len / 2 : 0);
        kept = arena_alloc(&set->all_subseries.memory, sizeof *kept + capacity);
        if (!kept) return false;
        kept->capacity = capacity;
    }
    kept->extra = (point_extra){.count = given->count, .buckets = {(const char *)(kept + 1), given->buckets.len}};
    if (given->buckets.len) memcpy(kept + 1, given->buckets.ptr, given->buckets.len);
    p->extra = &kept->extra;
    return true;
}

static kept_downsample *keep_downsample(subseries_set *set, series_state *s, const downsample *d, precedence when) {
    kept_downsample *kept = arena_dup(&set->all_subseries.memory,
                                      &(kept_downsample){.downsample = *d, .first = when, .last = when}, sizeof *kept);
    if (!kept || !keep_point(set, s, &kept->downsample.first, NULL)) return NULL;
    if (d->points == 1) {
        kept->downsample.last = kept->downsample.first;
        return kept;
    }
    return keep_point(set, s, &kept->downsample.last, NULL) ? kept : NULL;
}

bool subseries_set_push(subseries_set *set, subseries *into, const downsample *d, precedence when) {
    kept_downsample *kept = keep_downsample(set, into->series, d, when);
    if (!kept) return false;
    kept->earlier = into->latest;
    into->latest = kept;
    return true;
}

static int64_t hole_within(const downsample *d) {
    return downsample_hole_ns(d->last.time_ns - d->first.time_ns, d->points);
}

/* Whether the time between two downsamples is long enough for late points to arrive in it. The longest spacing that the
 * subseries has shown so far decides, so an irregular series soon has no holes. */
static bool is_hole(subseries *of, const downsample *before, const downsample *after) {
    int64_t between_ns = after->first.time_ns - before->last.time_ns;
    if (between_ns <= of->hole_ns) return false;
    of->hole_ns = MAX(of->hole_ns, MAX(hole_within(before), hole_within(after)));
    return of->hole_ns && between_ns > of->hole_ns;
}

bool subseries_set_add_neighbour(subseries_set *set, subseries *into, const downsample *d, precedence when) {
    bool is_before = d->first.time_ns < set->points->from_ns;
    kept_side **place = is_before ? &into->before : &into->after;
    if (!*place) *place = ARENA_NEW(&set->all_subseries.memory, kept_side);
    kept_side *side = *place;
    if (!side) return false;
    bool is_empty = side->times.points == 0;
    bool is_first = is_empty || !is_later(d->first.time_ns, when, side->times.first_ns, side->first_when);
    bool is_last = is_empty || is_later(d->last.time_ns, when, side->times.last_ns, side->last_when);
    point_times_add(&side->times, point_times_of(d));
    if (is_first) {
        side->first = point_total(&d->first);
        side->first_when = when;
    }
    if (is_last) {
        side->last = point_total(&d->last);
        side->last_when = when;
    }
    if (is_before ? !is_last : !is_first) return true;
    const point_extra *replaced = side->nearest.extra;
    side->nearest = is_before ? d->last : d->first;
    return keep_point(set, into->series, &side->nearest, replaced);
}

bool subseries_set_mark_overlap(subseries_set *set, const subseries *of, int64_t step, bool overlaps) {
    overlap key = {of, step};
    of->series->overlapping = true;
    overlap_state *state = table_upsert(&set->overlaps, SLICE_OF_OBJECT(key), NULL);
    if (state) state->overlaps |= overlaps;
    return state != NULL;
}

/* A counter that was stored as a gauge has downsamples that did not note its resets. */
static bool may_hide_reset(const series_state *s, const downsample *d) {
    return d->first.series->metric->type == METRIC_GAUGE && metric_measures_what(&s->metric) == MEASURES_TOTAL &&
           (d->min < point_number(&d->first) || d->max > point_number(&d->last));
}

bool subseries_set_add(subseries_set *set, series_state *s, const downsample *d, uint64_t arrival, error *err) {
    precedence when = {arrival, set->given++};
    series_state_note(s, d);
    subseries *into = subseries_set_find(set, s, &d->first, true);
    if (!into) return query_no_memory(set->query, err);
    if (!scan_covers(set->points, d->first.time_ns)) {
        if (!subseries_set_add_neighbour(set, into, d, when)) return query_no_memory(set->query, err);
        return true;
    }
    set->query->increase_estimated |= d->estimated;
    if (may_hide_reset(s, d) && !subseries_set_mark_overlap(set, into, subseries_set_step_of(set, d), false))
        return query_no_memory(set->query, err);
    kept_downsample *latest = into->latest;
    bool same_step = latest && subseries_set_step_of(set, &latest->downsample) == subseries_set_step_of(set, d);
    unsigned holes = same_step ? latest->holes : 0;
    /* Joining two downsamples may bridge a third that is still to come. That does no harm: it shows as an overlap, and
     * the step is read again. */
    if (same_step && kept_downsample_is_before(latest, d->first.time_ns, when)) {
        const point_extra *replaced = latest->downsample.points > 1 ? latest->downsample.last.extra : NULL;
        if (holes < DOWNSAMPLE_HOLES_MAX && is_hole(into, &latest->downsample, d)) {
            holes++;
        } else if (downsample_extend(&latest->downsample, d, &set->scratch)) {
            latest->last = when;
            if (!keep_point(set, s, &latest->downsample.last, replaced)) return query_no_memory(set->query, err);
            return true;
        }
    }
    if (!subseries_set_push(set, into, d, when)) return query_no_memory(set->query, err);
    into->latest->holes = (uint8_t)holes;
    return true;
}

static int by_start(const void *left, const void *right) {
    const kept_downsample *a = *(kept_downsample *const *)left, *b = *(kept_downsample *const *)right;
    int order = COMPARE(a->downsample.first.time_ns, b->downsample.first.time_ns);
    return order ? order : precedence_compare(a->first, b->first);
}

/* Whether a downsample counts. It does not if the points of its step have been read again in its place. */
static bool counts(const subseries_set *set, const subseries *of, const kept_downsample *kept) {
    if (kept->reread || !of->series->overlapping) return true;
    overlap key = {of, subseries_set_step_of(set, &kept->downsample)};
    const overlap_state *state = table_find(&set->overlaps, SLICE_OF_OBJECT(key));
    return !state || !(state->overlaps || state->has_points);
}

bool subseries_set_sort(subseries_set *set, const subseries *of, error *err) {
    buffer_clear(&set->sorted);
    for (kept_downsample *kept = of->latest; kept; kept = kept->earlier) {
        if (counts(set, of, kept)) BUFFER_PUSH(&set->sorted, kept);
    }
    /* The list goes backwards, and was mostly made in order. */
    kept_downsample **downsamples = BUFFER_ITEMS(&set->sorted, kept_downsample *);
    size_t count = BUFFER_COUNT(&set->sorted, kept_downsample *), ordered = 1;
    for (size_t i = 0; i < count / 2; i++) SWAP(downsamples[i], downsamples[count - 1 - i]);
    while (ordered < count && by_start(&downsamples[ordered - 1], &downsamples[ordered]) < 0) ordered++;
    if (ordered < count) buffer_sort(&set->sorted, sizeof(kept_downsample *), by_start);
    return buffer_ok(&set->sorted, err) && cancel_check(set->query->cancel, err);
}

series_state *subseries_set_find_series(downsample_sink *self, const series *s) {
    hash128 id = series_state_id(s);
    return table_find(CONTAINER_OF(self, subseries_set, sink)->series, SLICE_OF_OBJECT(id));
}
