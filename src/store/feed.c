#include "store/feed.h"

#include "model/sketch.h"

#define ROWS_BETWEEN_CHECKS 4096

void feed_init(feed *f, const scan *s) {
    *f = (feed){.scan = s, .scratch = {.account = s->memory}};
    matcher_init(&f->matcher, s->filter, s->memory, s->cancel);
}

bool feed_finish(feed *f, bool ok, error *err) {
    ok = ok && matcher_ok(&f->matcher, err) && buffer_ok(&f->scratch, err);
    matcher_free(&f->matcher);
    buffer_free(&f->scratch);
    return ok;
}

bool feed_aggregate(feed *f, aggregate_spec *spec, const record *row, error *err) {
    if (!scan_covers(f->scan, row->time_ns)) return true;
    if (spec->role && span_role_of(row) != spec->role) return true;
    if (!match_record(&f->matcher, row)) return true;
    if (!spec->role) return spec->sink->add(spec->sink, row, &(aggregate){.count = 1}, SLICE(""), err);

    aggregate one = {0};
    aggregate_add_span(&one, span_duration_ns(row), row->failed, spec->apdex_ns, aggregate_weight_of(row));
    char bytes[SKETCH_OF_ONE_MAX_BYTES];
    slice encoded = SLICE("");
    if (spec->wants_sketch) encoded = sketch_encode_one(bytes, span_duration_ns(row), one.weight);
    return spec->sink->add(spec->sink, row, &one, encoded, err);
}

bool feed_stored_aggregate(feed *f, aggregate_spec *spec, const record *group_key, aggregate rows, slice encoded_sketch,
                           int64_t apdex_ns, error *err) {
    if (spec->role && spec->apdex_ns && spec->apdex_ns != apdex_ns) {
        aggregate estimate = {0};
        for (sketch_walk w = {pb_open(encoded_sketch)}; sketch_next(&w);) {
            double middle = sketch_middle(w.bucket);
            int64_t duration_ns = middle >= (double)rows.max_ns ? rows.max_ns : MAX((int64_t)middle, rows.min_ns);
            aggregate_add_span(&estimate, duration_ns, group_key->failed, spec->apdex_ns, w.count);
        }
        rows.satisfied = estimate.satisfied;
        rows.tolerating = estimate.tolerating;
        f->scan->caveats->apdex_estimated = true;
    }
    return spec->sink->add(spec->sink, group_key, &rows, encoded_sketch, err);
}

bool feed_exceptions(feed *f, exception_spec *spec, const record *row, error *err) {
    if (f->scan->signal == SIGNAL_SPANS && !row->extra) return true; /* It has no events. */
    exception_walk walk = exception_walk_record(row, f->scan->signal);
    for (exception e; exception_next(&walk, &e);) {
        if (!scan_covers(f->scan, e.time_ns) ||
            !match_filter(&f->matcher, &(match_item){.source = row->source, .record = row, .exception = &e}))
            continue;
        if (!exception_identify(&walk, &e, &f->scratch)) return buffer_ok(&f->scratch, err);
        if (!spec->sink->add(spec->sink, &e, err)) return false;
    }
    return true;
}

/* Neighbouring points of one metric are counted together. */
bool feed_point_counts(feed *f, point_count_spec *spec, const batch *points, error *err) {
    const series *current = NULL;
    uint64_t count = 0;
    for (size_t i = 0; i < points->count; i++) {
        const point *p = &points->points[i];
        if (i % ROWS_BETWEEN_CHECKS == 0 && !cancel_check(f->scan->cancel, err)) return false;
        if (!scan_covers(f->scan, p->time_ns) || !match_series(&f->matcher, p->series)) continue;
        if (p->series != current && !point_count_spec_give_series(spec, p->series, err)) return false;
        if (current && current->metric != p->series->metric) {
            if (!point_count_spec_give_count(spec, current->source, current->metric, count, points->first_seq, err))
                return false;
            count = 0;
        }
        current = p->series;
        count++;
    }
    if (!current) return true;
    return point_count_spec_give_count(spec, current->source, current->metric, count, points->first_seq, err);
}

bool feed_points(feed *f, point_spec *spec, const batch *points, error *err) {
    const series *current = NULL;
    void *handle = NULL;
    for (size_t i = 0; i < points->count; i++) {
        const point *p = &points->points[i];
        if (i % ROWS_BETWEEN_CHECKS == 0 && !cancel_check(f->scan->cancel, err)) return false;
        if (!scan_covers(f->scan, p->time_ns)) continue;
        if (p->series != current) {
            current = p->series;
            handle = NULL;
            bool wanted = slice_equal(current->metric->name, spec->name) && match_series(&f->matcher, current);
            if (wanted && !point_spec_open_series(spec, current, &handle, err)) return false;
        }
        if (handle && !point_spec_give_point(spec, handle, p, points->first_seq, err)) return false;
    }
    return true;
}
