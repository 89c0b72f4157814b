#include "store/scan.h"

#include <assert.h>

#include "model/block/key_column.h"
#include "model/filter/key.h"
#include "store/engine.h"

void scan_caveats_add(scan_caveats *all, const scan_caveats *more) {
    all->evicted_until_ns = MAX(all->evicted_until_ns, more->evicted_until_ns);
    all->hourly_until_ns = MAX(all->hourly_until_ns, more->hourly_until_ns);
    all->damaged_until_ns = MAX(all->damaged_until_ns, more->damaged_until_ns);
    all->names_folded |= more->names_folded;
    all->apdex_estimated |= more->apdex_estimated;
    all->replica_stale |= more->replica_stale;
}

bool block_request_fits_groups(const block_request *request, signal_kind signal) {
    block_fields fields = request->fields;
    for (size_t i = 0; i < request->key_count; i++) {
        if (!key_is_of_attribute(request->keys[i])) fields |= key_column_fields(request->keys[i]);
    }
    block_fields in_groups = SUMMARY_FIELDS | (signal == SIGNAL_SPANS ? BLOCK_TEXT : 0);
    return request->aggregates != AGGREGATES_NONE && !(fields & block_fields_of_signal(signal) & ~in_groups);
}

bool engine_scan_blocks(engine *e, const scan *s, const block_request *request, block_sink *sink, error *err) {
    assert(s->signal != SIGNAL_METRICS);
    return e->ops->scan_blocks(e, s, &(block_spec){.request = *request, .sink = sink}, err);
}

static bool scan_aggregates(engine *e, const scan *s, block_request request, aggregate_sink *sink, error *err) {
    assert(s->signal == SIGNAL_SPANS || (s->signal == SIGNAL_LOGS && request.role == ROLE_NONE));
    request.fields |= BLOCK_SEVERITY;
    request.aggregates = request.role == ROLE_NONE ? AGGREGATES_COUNTS : AGGREGATES_DURATIONS;
    return e->ops->scan_blocks(e, s, &(block_spec){.request = request, .aggregate_sink = sink}, err);
}

bool engine_count_rows(engine *e, const scan *s, aggregate_sink *sink, error *err) {
    return scan_aggregates(e, s, (block_request){.takes_folded_names = true}, sink, err);
}

bool engine_aggregate_latencies(engine *e, const scan *s, latency_options options, aggregate_sink *sink, error *err) {
    assert(options.role != ROLE_NONE);
    block_request request = {.fields = BLOCK_ENTRY | BLOCK_FAILED | BLOCK_MARKS,
                             .role = options.role,
                             .wants_sketch = options.wants_sketch,
                             .apdex_ns = options.apdex_ns,
                             .takes_folded_names = true};
    return scan_aggregates(e, s, request, sink, err);
}

bool engine_aggregate_for_history(engine *e, const scan *s, span_role role, int64_t apdex_ns, aggregate_sink *sink,
                                  error *err) {
    block_request request = {.role = role, .wants_sketch = role != ROLE_NONE, .apdex_ns = role ? apdex_ns : 0};
    if (s->signal == SIGNAL_SPANS) request.fields = SUMMARY_FIELDS | BLOCK_TEXT;
    return scan_aggregates(e, s, request, sink, err);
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
