#include "query/metrics/subseries_neighbours.h"

/* How far from the range a track's neighbour is looked for, if the hour next to the range has none. Every series that
 * begins or ends in the range is looked for in vain, so these searches read only summaries of whole days. */
static const int64_t reaches_ns[] = {DAY_NS, 35 * DAY_NS};

static bool open_sought(downsample_sink *self, const series *s, void **handle, error *err) {
    (void)err;
    tracked_series *known = tracks_find_series(self, s);
    *handle = known && known->is_sought ? known : NULL;
    return true;
}

static bool add_sought(downsample_sink *self, void *handle, const downsample *r, uint64_t arrival, error *err) {
    track_set *t = CONTAINER_OF(self, track_set, sink);
    tracked_series_note(handle, r);
    track *into = tracks_find(t, handle, &r->first, false);
    if (!into || !into->is_sought) return true;
    return tracks_add_neighbour(t, into, r, (precedence){arrival, t->given++}) || query_no_memory(t->query, err);
}

/* Whether a track may have its nearest point in a stretch of time that lies before the range or after it. */
static bool may_have_neighbour(const track_set *t, const track *of, time_range within) {
    if (within.from_ns >= t->points->to_ns) return !of->after;
    bool is_near = within.to_ns == t->points->from_ns;
    return !of->before && (is_near || of->start_ns < within.to_ns);
}

bool track_neighbours_seek(track_set *t, time_range within, error *err) {
    bool any = false;
    for (size_t i = 0; i < table_count(&t->tracks); i++) ((track *)table_at(&t->tracks, i))->series->is_sought = false;
    for (size_t i = 0; i < table_count(&t->tracks); i++) {
        track *of = table_at(&t->tracks, i);
        of->is_sought = may_have_neighbour(t, of, within);
        of->series->is_sought |= of->is_sought;
        any |= of->is_sought;
    }
    t->sink = (downsample_sink){.name = t->owner->name, .open = open_sought, .add = add_sought};
    return !any || neighbours_scan(t->query, t->points, within.from_ns, within.to_ns, &t->sink, err);
}

static int64_t day_start_ns(int64_t time_ns) { return MAX(time_ns - time_ns % DAY_NS, 0); }

bool track_neighbours_before(track_set *t, bool has_near_hour, error *err) {
    int64_t from_ns = t->points->from_ns;
    time_range within = {neighbours_from_ns(t->points), from_ns};
    if (!has_near_hour && !track_neighbours_seek(t, within, err)) return false;
    for (size_t i = 0; i < COUNT(reaches_ns); i++) {
        within = (time_range){day_start_ns(from_ns - reaches_ns[i]), within.from_ns};
        if (!track_neighbours_seek(t, within, err)) return false;
    }
    return true;
}

/* A range can lie wholly between two points that are far apart. So while there is no track, any series is wanted. */
bool track_neighbours_far_after(track_set *t, error *err) {
    int64_t to_ns = t->points->to_ns;
    time_range within = {to_ns, neighbours_to_ns(t->points)};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT(reaches_ns) && within.to_ns <= clock_wall_ns(); i++) {
        within = (time_range){within.to_ns, day_start_ns(time_plus(to_ns, reaches_ns[i] + DAY_NS))};
        ok = table_count(&t->tracks)
                 ? track_neighbours_seek(t, within, err)
                 : neighbours_scan(t->query, t->points, within.from_ns, within.to_ns, t->owner, err);
    }
    return ok;
}
