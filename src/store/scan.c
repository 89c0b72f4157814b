#include "store/scan.h"

#include <assert.h>

#include "store/engine.h"

bool engine_count_rows(engine *e, const scan *s, aggregate_sink *sink, error *err) {
    assert(s->signal != SIGNAL_METRICS);
    aggregate_spec spec = {.kind = AGGREGATE_COUNTS, .role = ROLE_NONE, .sink = sink};
    return e->ops->scan_aggregates(e, s, &spec, err);
}

bool engine_aggregate_latencies(engine *e, const scan *s, latency_options options, aggregate_sink *sink, error *err) {
    assert(s->signal == SIGNAL_SPANS && options.role != ROLE_NONE);
    aggregate_spec spec = {.kind = AGGREGATE_LATENCIES,
                           .role = options.role,
                           .wants_sketch = options.wants_sketch,
                           .apdex_ns = options.apdex_ns,
                           .sink = sink};
    return e->ops->scan_aggregates(e, s, &spec, err);
}

bool engine_aggregate_for_history(engine *e, const scan *s, span_role role, int64_t apdex_ns, aggregate_sink *sink,
                                  error *err) {
    aggregate_spec spec = {.kind = AGGREGATE_FOR_HISTORY, .role = role, .sink = sink};
    if (role != ROLE_NONE) {
        assert(s->signal == SIGNAL_SPANS);
        spec.wants_sketch = true;
        spec.apdex_ns = apdex_ns;
    }
    return e->ops->scan_aggregates(e, s, &spec, err);
}

bool engine_scan_newest(engine *e, const scan *s, row_position before, size_t limit, record_sink *sink, error *err) {
    record_spec spec = {.kind = RECORDS_NEWEST, .start = before, .limit = limit, .sink = sink};
    return e->ops->scan_records(e, s, &spec, err);
}

bool engine_scan_oldest(engine *e, const scan *s, row_position after, size_t limit, record_sink *sink, error *err) {
    record_spec spec = {.kind = RECORDS_OLDEST, .start = after, .limit = limit, .sink = sink};
    return e->ops->scan_records(e, s, &spec, err);
}

bool engine_scan_outlines(engine *e, const scan *s, row_position before, size_t limit, record_sink *sink, error *err) {
    assert(s->signal == SIGNAL_SPANS);
    record_spec spec = {.kind = RECORDS_OUTLINES, .start = before, .limit = limit, .sink = sink};
    return e->ops->scan_records(e, s, &spec, err);
}

bool engine_follow_start(engine *e, const scan *s, size_t limit, record_sink *sink, uint64_t *next_seq, error *err) {
    record_spec spec = {.kind = RECORDS_FOLLOW_START, .start.time_ns = INT64_MAX, .limit = limit, .sink = sink};
    if (!e->ops->scan_records(e, s, &spec, err)) return false;
    *next_seq = spec.next_seq;
    return true;
}

bool engine_follow(engine *e, const scan *s, arrival_range range, size_t limit, record_sink *sink, uint64_t *next_seq,
                   error *err) {
    record_spec spec = {.kind = RECORDS_FOLLOW,
                        .start = range.after,
                        .limit = limit,
                        .first_seq = range.first_seq,
                        .end_seq = range.end_seq,
                        .sink = sink};
    if (!e->ops->scan_records(e, s, &spec, err)) return false;
    *next_seq = spec.next_seq;
    return true;
}

bool engine_scan_exceptions(engine *e, const scan *s, report_selection which, exception_sink *sink, error *err) {
    exception_spec spec = {.kind = which, .sink = sink};
    return e->ops->scan_exceptions(e, s, &spec, err);
}

bool engine_count_points(engine *e, const scan *s, point_count_sink *sink, error *err) {
    point_count_spec spec = {.kind = POINT_COUNTS_BY_METRIC, .count_sink = sink};
    return e->ops->scan_point_counts(e, s, &spec, err);
}

bool engine_counts_points_by_step(const engine *e) { return e->ops->scan_point_aggregates != NULL; }

bool engine_count_points_by_step(engine *e, const scan *s, aggregate_sink *sink, error *err) {
    assert(engine_counts_points_by_step(e));
    return e->ops->scan_point_aggregates(e, s, sink, err);
}

bool engine_scan_series(engine *e, const scan *s, series_sink *sink, error *err) {
    point_count_spec spec = {.kind = POINT_COUNTS_SERIES, .series_sink = sink};
    return e->ops->scan_point_counts(e, s, &spec, err);
}

bool engine_scan_downsamples(engine *e, const scan *s, downsample_sink *sink, error *err) {
    point_spec spec = {.kind = POINTS_DOWNSAMPLED, .name = sink->name, .downsample_sink = sink};
    return e->ops->scan_points(e, s, &spec, err);
}

bool engine_scan_whole_points(engine *e, const scan *s, point_sink *sink, error *err) {
    point_spec spec = {.kind = POINTS_WHOLE, .name = sink->name, .point_sink = sink};
    return e->ops->scan_points(e, s, &spec, err);
}

bool engine_scan_exemplars(engine *e, const scan *s, point_sink *sink, error *err) {
    point_spec spec = {.kind = POINTS_WITH_EXEMPLARS, .name = sink->name, .point_sink = sink};
    return e->ops->scan_points(e, s, &spec, err);
}
