#include "query/metrics/series_state.h"

#include "model/classic.h"

hash128 series_state_forms_id(const series *s) { return series_id(s->source->id, s->attributes); }

hash128 series_state_id(const series *s) {
    bool may_be_guessed = metric_is_number(s->metric) && classic_is_source(s->source);
    return may_be_guessed ? series_id(s->source->id, s->attributes) : s->id;
}

void series_state_init(series_state *out, const series *s, const metric *read_as) {
    *out = (series_state){
        .series = {.id = s->id, .metric = &out->metric},
        .metric = {.type = read_as->type, .temporality = read_as->temporality, .monotonic = read_as->monotonic},
        .process = hash_bytes(s->source->resource),
        .peers = hash_seeded(s->attributes, hash_bytes(s->source->service)),
    };
}

static bool is_native(const series_state *s) { return s->metric.type == METRIC_EXPONENTIAL; }

static void lower(int64_t *first_ns, int64_t time_ns) {
    if (*first_ns == 0 || time_ns < *first_ns) *first_ns = time_ns;
}

void series_state_note(series_state *s, const downsample *d) {
    lower(&s->first_ns, d->first.time_ns);
    if (!s->forms) return;
    if (is_native(s)) {
        lower(&s->forms->native_first_ns, d->first.time_ns);
        s->forms->native_last_ns = MAX(s->forms->native_last_ns, d->last.time_ns);
    } else {
        lower(&s->forms->classic_first_ns, d->first.time_ns);
    }
}

bool series_state_mark(series_state *s, int64_t time_ns, arena *memory) {
    if (s->markers && s->markers->time_ns == time_ns) return true;
    const stale_marker *added = arena_dup(memory, &(stale_marker){time_ns, s->markers}, sizeof *added);
    if (added) s->markers = added;
    return added != NULL;
}

int64_t series_state_gone_ns(const series_state *s, int64_t time_ns) {
    int64_t gone_ns = 0;
    for (const stale_marker *m = s->markers; m; m = m->next) {
        if (m->time_ns > time_ns) lower(&gone_ns, m->time_ns);
    }
    return gone_ns;
}

bool series_state_takes_over(const series_state *s, int64_t time_ns) {
    const histogram_forms *forms = s->forms;
    if (!forms || !forms->native_first_ns || !forms->classic_first_ns) return false;
    if (is_native(s)) return forms->classic_first_ns < time_ns && time_ns == forms->native_first_ns;
    return forms->native_first_ns <= time_ns && (time_ns <= forms->native_last_ns || time_ns == s->first_ns);
}

time_range series_state_hidden(const series_state *s) {
    if (!s->forms || is_native(s)) return (time_range){0};
    return (time_range){s->forms->native_first_ns, s->forms->native_last_ns};
}

double series_state_share(const series_state *s, int64_t from_ns, int64_t to_ns) {
    time_range hidden = series_state_hidden(s);
    if (from_ns >= to_ns) return to_ns < hidden.from_ns || to_ns > hidden.to_ns;
    int64_t overlap_ns = MIN(to_ns, hidden.to_ns) - MAX(from_ns, hidden.from_ns);
    return overlap_ns <= 0 ? 1 : 1 - (double)overlap_ns / (double)(to_ns - from_ns);
}
