#include "store/feed.h"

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
