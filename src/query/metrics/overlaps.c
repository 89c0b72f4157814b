#include "query/metrics/overlaps.h"

/* Overlapping steps are read in about this many scans at most, however they are spread. */
#define REREADS_MAX 16

/* Whether the native form of a histogram begins or ends within a downsample of its classic form. */
static bool is_partly_hidden(const series_state *s, const downsample *r) {
    double share = series_state_share(s, r->first.time_ns, r->last.time_ns);
    return share > 0 && share < 1;
}

static bool find_overlaps(subseries_set *t, buffer *steps, error *err) {
    for (size_t i = 0; i < table_count(&t->all_subseries); i++) {
        const subseries *of = table_at(&t->all_subseries, i);
        if (!subseries_set_sort(t, of, err)) return false;
        kept_downsample *const *downsamples = BUFFER_ITEMS(&t->sorted, kept_downsample *);
        for (size_t k = 0; k < BUFFER_COUNT(&t->sorted, kept_downsample *); k++) {
            const downsample *r = &downsamples[k]->downsample;
            bool overlaps =
                k > 0 && !kept_downsample_is_before(downsamples[k - 1], r->first.time_ns, downsamples[k]->first);
            if (!overlaps && !is_partly_hidden(of->series, r)) continue;
            if (!subseries_set_mark_overlap(t, of, subseries_set_step_of(t, r), overlaps))
                return query_no_memory(t->query, err);
        }
    }
    for (size_t i = 0; i < table_count(&t->overlaps); i++) {
        overlap key;
        memcpy(&key, table_key(&t->overlaps, table_at(&t->overlaps, i)).ptr, sizeof key);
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

static bool add_reread(downsample_sink *self, void *handle, const downsample *r, uint64_t arrival, error *err) {
    subseries_set *t = CONTAINER_OF(self, subseries_set, sink);
    subseries *into = subseries_set_find(t, handle, &r->first, false);
    overlap key = {into, subseries_set_step_of(t, r)};
    overlap_state *state = table_find(&t->overlaps, SLICE_OF_OBJECT(key));
    if (!state) return true;
    state->has_points = true;
    if (!subseries_set_push(t, into, r, (precedence){arrival, t->given++})) return query_no_memory(t->query, err);
    into->latest->reread = true;
    return true;
}

bool overlaps_reread(subseries_set *t, error *err) {
    const scan *points = t->points;
    buffer found = {.account = t->query->memory};
    bool ok = find_overlaps(t, &found, err);
    buffer_sort(&found, sizeof(int64_t), time_compare);
    const int64_t *steps = BUFFER_ITEMS(&found, int64_t);
    size_t count = BUFFER_COUNT(&found, int64_t);
    t->sink =
        (downsample_sink){.name = t->owner->name, .wants_points = true, .open = open_overlapping, .add = add_reread};
    for (size_t first = 0, last; ok && first < count; first = last + 1) {
        int64_t near = (steps[count - 1] - steps[0]) / REREADS_MAX + 1;
        for (last = first; last + 1 < count && steps[last + 1] - steps[last] <= near;) last++;
        scan part = *points;
        int64_t last_ns = steps[last] * points->step_ns;
        part.from_ns = MAX(points->from_ns, steps[first] * points->step_ns);
        part.to_ns = last_ns + MIN(points->step_ns, points->to_ns - last_ns);
        ok = engine_scan_downsamples(t->query->engine, &part, &t->sink, err);
    }
    buffer_free(&found);
    return ok;
}
