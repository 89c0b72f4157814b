#include "query/metrics/series_state.h"

#include "model/classic.h"

hash128 tracked_series_forms_id(const series *s) { return series_id(s->source->id, s->attributes); }

hash128 tracked_series_id(const series *s) {
    bool may_be_guessed = metric_is_number(s->metric) && classic_is_source(s->source);
    return may_be_guessed ? series_id(s->source->id, s->attributes) : s->id;
}

void tracked_series_init(tracked_series *out, const series *s, const metric *read_as) {
    *out = (tracked_series){
        .series = {.id = s->id, .metric = &out->metric},
        .metric = {.type = read_as->type, .temporality = read_as->temporality, .monotonic = read_as->monotonic},
        .process = hash_bytes(s->source->resource),
        .peers = hash_seeded(s->attributes, hash_bytes(s->source->service)),
    };
}

static bool is_native(const tracked_series *s) { return s->metric.type == METRIC_EXPONENTIAL; }

static void lower(int64_t *first_ns, int64_t time_ns) {
    if (*first_ns == 0 || time_ns < *first_ns) *first_ns = time_ns;
}

void tracked_series_note(tracked_series *s, const downsample *r) {
    lower(&s->first_ns, r->first.time_ns);
    if (!s->forms) return;
    if (is_native(s)) {
        lower(&s->forms->native_first_ns, r->first.time_ns);
        s->forms->native_last_ns = MAX(s->forms->native_last_ns, r->last.time_ns);
    } else {
        lower(&s->forms->classic_first_ns, r->first.time_ns);
    }
}

bool tracked_series_mark(tracked_series *s, int64_t time_ns, arena *memory) {
    if (s->markers && s->markers->time_ns == time_ns) return true;
    const stale_marker *added = arena_dup(memory, &(stale_marker){time_ns, s->markers}, sizeof *added);
    if (added) s->markers = added;
    return added != NULL;
}

int64_t tracked_series_gone_ns(const tracked_series *s, int64_t time_ns) {
    int64_t gone_ns = 0;
    for (const stale_marker *m = s->markers; m; m = m->next) {
        if (m->time_ns > time_ns) lower(&gone_ns, m->time_ns);
    }
    return gone_ns;
}

bool tracked_series_takes_over(const tracked_series *s, int64_t time_ns) {
    const histogram_forms *forms = s->forms;
    if (!forms || !forms->native_first_ns || !forms->classic_first_ns) return false;
    if (is_native(s)) return forms->classic_first_ns < time_ns && time_ns == forms->native_first_ns;
    return forms->native_first_ns <= time_ns && (time_ns <= forms->native_last_ns || time_ns == s->first_ns);
}

time_range tracked_series_hidden(const tracked_series *s) {
    if (!s->forms || is_native(s)) return (time_range){0};
    return (time_range){s->forms->native_first_ns, s->forms->native_last_ns};
}

double tracked_series_share(const tracked_series *s, int64_t from_ns, int64_t to_ns) {
    time_range hidden = tracked_series_hidden(s);
    if (from_ns >= to_ns) return to_ns < hidden.from_ns || to_ns > hidden.to_ns;
    int64_t overlap_ns = MIN(to_ns, hidden.to_ns) - MAX(from_ns, hidden.from_ns);
    return overlap_ns <= 0 ? 1 : 1 - (double)overlap_ns / (double)(to_ns - from_ns);
}
