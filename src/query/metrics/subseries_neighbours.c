#include "query/metrics/subseries_neighbours.h"

/* How far from the range a subseries' neighbour is looked for, if the hour next to the range has none. Every series
 * that begins or ends in the range is looked for in vain, so these searches read only summaries of whole days. */
static const int64_t reaches_ns[] = {DAY_NS, 35 * DAY_NS};

static bool open_sought(downsample_sink *self, const series *s, void **handle, error *err) {
    (void)err;
    series_state *known = subseries_set_find_series(self, s);
    *handle = known && known->is_sought ? known : NULL;
    return true;
}

static bool add_sought(downsample_sink *self, void *handle, const downsample *d, uint64_t arrival, error *err) {
    subseries_set *set = CONTAINER_OF(self, subseries_set, sink);
    series_state_note(handle, d);
    subseries *into = subseries_set_find(set, handle, &d->first, false);
    if (!into || !into->is_sought) return true;
    if (!subseries_set_add_neighbour(set, into, d, (precedence){arrival, set->given++}))
        return query_no_memory(set->query, err);
    return true;
}

/* Whether a subseries may have its nearest point in a stretch of time that lies before the range or after it. */
static bool may_have_neighbour(const subseries_set *set, const subseries *of, time_range within) {
    if (within.from_ns >= set->points->to_ns) return !of->after;
    bool is_near = within.to_ns == set->points->from_ns;
    return !of->before && (is_near || of->start_ns < within.to_ns);
}

bool subseries_neighbours_seek(subseries_set *set, time_range within, error *err) {
    bool any = false;
    for (size_t i = 0; i < table_count(&set->all_subseries); i++)
        ((subseries *)table_at(&set->all_subseries, i))->series->is_sought = false;
    for (size_t i = 0; i < table_count(&set->all_subseries); i++) {
        subseries *of = table_at(&set->all_subseries, i);
        of->is_sought = may_have_neighbour(set, of, within);
        of->series->is_sought |= of->is_sought;
        any |= of->is_sought;
    }
    set->sink = (downsample_sink){.name = set->owner->name, .open = open_sought, .add = add_sought};
    if (!any) return true;
    return neighbours_scan(set->query, set->points, within.from_ns, within.to_ns, &set->sink, err);
}

static int64_t day_start_ns(int64_t time_ns) { return MAX(time_ns - time_ns % DAY_NS, 0); }

bool subseries_neighbours_before(subseries_set *set, bool has_near_hour, error *err) {
    int64_t from_ns = set->points->from_ns;
    time_range within = {neighbours_from_ns(set->points), from_ns};
    if (!has_near_hour && !subseries_neighbours_seek(set, within, err)) return false;
    for (size_t i = 0; i < COUNT(reaches_ns); i++) {
        within = (time_range){day_start_ns(from_ns - reaches_ns[i]), within.from_ns};
        if (!subseries_neighbours_seek(set, within, err)) return false;
    }
    return true;
}

/* A range can lie wholly between two points that are far apart. So until there is a subseries, the scan takes every
 * series that it finds. */
bool subseries_neighbours_far_after(subseries_set *set, error *err) {
    int64_t to_ns = set->points->to_ns;
    time_range within = {to_ns, neighbours_to_ns(set->points)};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT(reaches_ns) && within.to_ns <= clock_wall_ns(); i++) {
        within = (time_range){within.to_ns, day_start_ns(time_plus(to_ns, reaches_ns[i] + DAY_NS))};
        ok = table_count(&set->all_subseries)
                 ? subseries_neighbours_seek(set, within, err)
                 : neighbours_scan(set->query, set->points, within.from_ns, within.to_ns, set->owner, err);
    }
    return ok;
}
