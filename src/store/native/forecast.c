#include "store/native/forecast.h"

/* A segment that began before the window counts by its share within it. The stretch of time ends at the latest sealed
 * row while more wait in the head, and otherwise now. */
static void forecast_signal(const native_store *s, signal_kind signal, int64_t now_ns, engine_stats *out) {
    const manifest *m = segment_set_manifest(s->segments);
    int64_t from_ns = now_ns;
    int64_t to_ns = head_list_of(s->head, signal).rows ? 0 : now_ns;
    retention_growth growth = {0};
    for (size_t i = 0; i < manifest_count(m); i++) {
        const segment *listed = manifest_at(m, i);
        const segment_facts *facts = &listed->facts;
        int64_t first_ns = MAX(facts->min_ns, now_ns - RETENTION_FORECAST_WINDOW_NS);
        int64_t last_ns = MIN(facts->max_ns, now_ns);
        if (listed->signal != signal || facts->kind != SEGMENT_FULL || first_ns > last_ns) continue;
        double recent_bytes =
            (double)facts->bytes * (double)(last_ns - first_ns + 1) / (double)(facts->max_ns - facts->min_ns + 1);
        retention_growth_add(&growth, recent_bytes, project_list_rule_of(s->projects, listed));
        from_ns = MIN(from_ns, first_ns);
        to_ns = MAX(to_ns, last_ns);
    }
    retention_forecast_add(out, growth, to_ns - from_ns);
}

void forecast_fill(const native_store *s, engine_stats *out) {
    assert(store_lock_is_held(&s->lock));
    out->allowance_bytes = disk_space_allowance(s->space);
    retention_forecast_begin(out, segment_set_totals(s->segments)->usage);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) forecast_signal(s, signal, clock_wall_ns(), out);
}
