#include "store/segment/write/point_levels.h"

#include <math.h>

#include "store/segment/write/levels.h"
#include "store/summary/downsample_builder.h"

/* A level is kept if its cells stand for this many points on average. */
#define POINTS_PER_CELL 48

const point_extra packed_point_no_extra;

/* The usual case, kept in registers: plain numbers that continue the one open downsample. Returns the first point that
 * does not. */
static const packed_point *extend_numbers(downsample *open, const packed_point *next, const packed_point *end,
                                          int64_t end_ns, int64_t hole_ns) {
    downsample extended = *open;
    metric_measures measures = metric_measures_what(extended.first.series->metric);
    for (; next < end && next->time_ns < end_ns && next->start_ns == extended.last.start_ns; next++) {
        point p = point_unpack(next, extended.first.series);
        downsample one = downsample_of_point(&p);
        if (p.time_ns - extended.last.time_ns > hole_ns || p.extra->flags || isnan(one.sum) ||
            !downsample_extend_numbers(&extended, &one, measures))
            break;
    }
    *open = extended;
    return next;
}

/* Downsamples one series. Those of a total are not joined across holes; DOWNSAMPLE_HOLES_MAX has the reason. */
static void add_series(downsample_builder *b, const listed_series *s, const packed_point *points) {
    b->decimals = s->decimals;
    const packed_point *end = points + s->end;
    const packed_point *first = end - s->points;
    size_t holes_left =
        metric_measures_what(s->series->metric) == MEASURES_TOTAL ? MIN(s->points / 4, DOWNSAMPLE_HOLES_MAX) : 0;
    int64_t hole_ns = holes_left ? downsample_hole_ns(end[-1].time_ns - first->time_ns, s->points) : INT64_MAX;
    for (const packed_point *next = first; next < end;) {
        if (next > first && next->time_ns - next[-1].time_ns > hole_ns) {
            downsample_builder_end_series(b);
            if (--holes_left == 0) hole_ns = INT64_MAX;
        }
        point p = point_unpack(next++, s->series);
        downsample_builder_add_point(b, &p);
        if (b->downsample_count == 1 && !point_is_gap(&p) && metric_is_number(s->series->metric))
            next = extend_numbers(b->downsamples, next, end, b->end_ns, hole_ns);
    }
    downsample_builder_end_series(b);
}

static const listed_series *series_at(const table *listed, size_t i) { return table_at(listed, i); }

/* Writes the levels of the family whose series are those from `first` to `end`. Returns false without memory. */
static bool put_levels(summary_writer *to, const table *listed, size_t first, size_t end, const packed_point *points,
                       buffer *levels) {
    level_planner planner = {0};
    for (size_t i = first; i < end; i++) {
        const listed_series *s = series_at(listed, i);
        level_planner_start_group(&planner);
        for (size_t row = s->end - s->points; row < s->end; row++) level_planner_count(&planner, points[row].time_ns);
    }
    int64_t widths_ns[LEVEL_COUNT];
    size_t count = level_planner_choose(&planner, POINTS_PER_CELL, widths_ns);
    downsample_builder b = {0};
    for (size_t level = 0; level < count; level++) {
        level_writer_init(&b.level, widths_ns[level]);
        for (b.number = 0; b.number < end - first; b.number++)
            add_series(&b, series_at(listed, first + b.number), points);
        levels_put(to, &b.level, PACK_SMALL, levels);
    }
    b.failed |= b.scratch.failed;
    buffer_free(&b.scratch);
    return !b.failed;
}

bool point_levels_write(summary_writer *to, const table *listed, const packed_point *points, error *err) {
    family_list list = {0};
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < table_count(listed); first = end) {
        slice name = series_at(listed, first)->series->metric->name;
        while (end < table_count(listed) && slice_equal(series_at(listed, end)->series->metric->name, name)) end++;
        buffer levels = {0};
        ok = put_levels(to, listed, first, end, points, &levels);
        family_list_add(&list, to, listed, first, end, &levels);
    }
    family_list_finish(&list, to);
    if (!ok) return error_no_memory(err);
    return true;
}
