#include "store/segment/write/families.h"

#include <math.h>

#include "store/segment/levels.h"
#include "store/segment/summary.h"
#include "store/summary/downsample_builder.h"

/* A level is kept if its cells stand for this many points on average. */
#define POINTS_PER_CELL 48

const point_extra packed_point_no_extra;

draft_series *families_list_series(draft *d, table *all, table *metrics, const series *s) {
    bool added;
    draft_series *listed = table_upsert(all, SLICE_OF_OBJECT(s->id), &added);
    if (!listed || !added) return listed;
    const draft_source *from = draft_add_source(d, s->source);
    uint32_t *metric_number = table_upsert(metrics, s->metric->encoded, &added);
    if (!from || !metric_number) return NULL;
    if (added) {
        *metric_number = (uint32_t)table_count(metrics) - 1;
        pb_put_bytes(&d->root, SUMMARY_METRIC, s->metric->encoded);
    }
    *listed = (draft_series){
        .series = s, .number = (uint32_t)table_count(all) - 1, .source = from->number, .metric = *metric_number};
    return listed;
}

static int by_name(const void *left, const void *right) {
    const draft_series *a = *(draft_series *const *)left, *b = *(draft_series *const *)right;
    if (a->metric != b->metric) {
        int order = slice_compare(a->series->metric->name, b->series->metric->name);
        return order ? order : COMPARE(a->metric, b->metric);
    }
    return a->source != b->source ? COMPARE(a->source, b->source)
                                  : slice_compare(a->series->attributes, b->series->attributes);
}

void families_sort(table *all) { table_sort(all, by_name); }

/* The usual case, kept in registers: plain numbers that continue the one open run. Returns where that stopped. */
static const packed_point *extend_numbers(downsample *open, const packed_point *next, const packed_point *end,
                                          int64_t end_ns, int64_t hole_ns) {
    downsample r = *open;
    metric_measures measures = metric_measures_what(r.first.series->metric);
    for (; next < end && next->time_ns < end_ns && next->start_ns == r.last.start_ns; next++) {
        point p = point_unpack(next, r.first.series);
        downsample one = downsample_of_point(&p);
        if (p.time_ns - r.last.time_ns > hole_ns || p.extra->flags || isnan(one.sum) ||
            !downsample_extend_numbers(&r, &one, measures))
            break;
    }
    *open = r;
    return next;
}

static void add_series(downsample_builder *b, const draft_series *s, const packed_point *points) {
    b->decimals = s->decimals;
    const packed_point *end = points + s->end, *first = end - s->points;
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

static const draft_series *series_at(const table *listed, size_t i) { return table_at(listed, i); }

static bool put_levels(draft *d, const table *listed, size_t first, size_t end, const packed_point *points,
                       buffer *levels) {
    level_planner census = {0};
    for (size_t i = first; i < end; i++) {
        const draft_series *s = series_at(listed, i);
        level_planner_start_group(&census);
        for (size_t row = s->end - s->points; row < s->end; row++) level_planner_count(&census, points[row].time_ns);
    }
    int64_t widths_ns[LEVEL_COUNT];
    size_t count = level_planner_choose(&census, POINTS_PER_CELL, widths_ns);
    downsample_builder b = {0};
    for (size_t level = 0; level < count; level++) {
        level_writer_init(&b.level, widths_ns[level]);
        for (b.number = 0; b.number < end - first; b.number++)
            add_series(&b, series_at(listed, first + b.number), points);
        level_writer_finish(&b.level, &d->summary, PACK_SMALL, levels);
    }
    b.failed |= b.scratch.failed;
    buffer_free(&b.scratch);
    return !b.failed;
}

/* Returns how many streams the series from `first` to `end` make. */
static size_t put_streams(const table *listed, size_t first, size_t end, buffer *out) {
    size_t count = 0;
    for (size_t stop; first < end; first = stop, count++) {
        const draft_series *s = series_at(listed, first);
        uint64_t points = 0;
        for (stop = first; stop < end; stop++) {
            const draft_series *next = series_at(listed, stop);
            if (next->source != s->source || next->metric != s->metric) break;
            points += next->points;
        }
        uint64_t numbers[] = {s->source, s->metric, stop - first, points};
        for (size_t i = 0; i < COUNT(numbers); i++) pb_write_varint(out, numbers[i]);
    }
    return count;
}

void family_list_add(family_list *list, draft *d, const table *listed, size_t first, size_t end, buffer *levels) {
    buffer part = {0};
    for (size_t i = first; i < end; i++) {
        pb_write_bytes(&part, series_at(listed, i)->series->attributes);
        pb_write_varint(&part, series_at(listed, i)->points);
    }
    size_t streams = put_streams(listed, first, end, &list->streams);
    list->stream_count += streams;
    list->family_count++;
    pb_write_varint(&list->families, streams);
    extent_write(&list->families, container_flush_part(&d->summary, &part));
    pb_write_bytes(&list->families, buffer_slice(levels));
    list->families.failed |= levels->failed;
    buffer_free(levels);
    buffer_free(&part);
}

void family_list_finish(family_list *list, draft *d) {
    draft_put_list(d, SUMMARY_STREAMS, list->stream_count, &list->streams);
    draft_put_list(d, SUMMARY_FAMILIES, list->family_count, &list->families);
}

bool families_write(draft *d, const table *listed, const packed_point *points, error *err) {
    family_list list = {0};
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < table_count(listed); first = end) {
        slice name = series_at(listed, first)->series->metric->name;
        while (end < table_count(listed) && slice_equal(series_at(listed, end)->series->metric->name, name)) end++;
        buffer levels = {0};
        ok = put_levels(d, listed, first, end, points, &levels);
        family_list_add(&list, d, listed, first, end, &levels);
    }
    family_list_finish(&list, d);
    return ok || error_no_memory(err);
}
