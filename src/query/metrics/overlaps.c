#include "query/metrics/overlaps.h"

/* Overlapping steps are read in about this many scans at most, however they are spread. */
#define REREADS_MAX 16

/* Whether the native form of a histogram begins or ends within a downsample of its classic form. */
static bool is_partly_hidden(const series_state *s, const downsample *d) {
    double share = series_state_share(s, d->first.time_ns, d->last.time_ns);
    return share > 0 && share < 1;
}

static bool find_overlaps(subseries_set *set, buffer *steps, error *err) {
    for (size_t i = 0; i < table_count(&set->all_subseries); i++) {
        const subseries *of = table_at(&set->all_subseries, i);
        if (!subseries_set_sort(set, of, err)) return false;
        kept_downsample *const *downsamples = BUFFER_ITEMS(&set->sorted, kept_downsample *);
        for (size_t k = 0; k < BUFFER_COUNT(&set->sorted, kept_downsample *); k++) {
            const downsample *d = &downsamples[k]->downsample;
            bool overlaps =
                k > 0 && !kept_downsample_is_before(downsamples[k - 1], d->first.time_ns, downsamples[k]->first);
            if (!overlaps && !is_partly_hidden(of->series, d)) continue;
            if (!subseries_set_mark_overlap(set, of, subseries_set_step_of(set, d), overlaps))
                return query_no_memory(set->query, err);
        }
    }
    for (size_t i = 0; i < table_count(&set->overlaps); i++) {
        overlap key;
        memcpy(&key, table_key(&set->overlaps, table_at(&set->overlaps, i)).ptr, sizeof key);
        BUFFER_PUSH(steps, key.step);
    }
    return buffer_ok(steps, err);
}

static bool open_overlapping(downsample_sink *self, const series *s, void **handle, error *err) {
    (void)err;
    series_state *known = subseries_set_find_series(self, s);
    *handle = known && known->overlapping ? known : NULL;
    return true;
}

static bool add_reread(downsample_sink *self, void *handle, const downsample *d, uint64_t arrival, error *err) {
    subseries_set *set = CONTAINER_OF(self, subseries_set, sink);
    subseries *into = subseries_set_find(set, handle, &d->first, false);
    overlap key = {into, subseries_set_step_of(set, d)};
    overlap_state *state = table_find(&set->overlaps, SLICE_OF_OBJECT(key));
    if (!state) return true;
    state->has_points = true;
    if (!subseries_set_push(set, into, d, (precedence){arrival, set->given++})) return query_no_memory(set->query, err);
    into->latest->reread = true;
    return true;
}

bool overlaps_reread(subseries_set *set, error *err) {
    const scan *points = set->points;
    buffer found = {.account = set->query->memory};
    bool ok = find_overlaps(set, &found, err);
    buffer_sort(&found, sizeof(int64_t), time_compare);
    const int64_t *steps = BUFFER_ITEMS(&found, int64_t);
    size_t count = BUFFER_COUNT(&found, int64_t);
    set->sink =
        (downsample_sink){.name = set->owner->name, .wants_points = true, .open = open_overlapping, .add = add_reread};
    for (size_t first = 0, last; ok && first < count; first = last + 1) {
        int64_t near = (steps[count - 1] - steps[0]) / REREADS_MAX + 1;
        for (last = first; last + 1 < count && steps[last + 1] - steps[last] <= near;) last++;
        scan part = *points;
        int64_t last_ns = steps[last] * points->step_ns;
        part.from_ns = MAX(points->from_ns, steps[first] * points->step_ns);
        part.to_ns = last_ns + MIN(points->step_ns, points->to_ns - last_ns);
        ok = engine_scan_downsamples(set->query->engine, &part, &set->sink, err);
    }
    buffer_free(&found);
    return ok;
}
