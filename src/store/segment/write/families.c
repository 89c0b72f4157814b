#include "store/segment/write/families.h"

listed_series *families_list_series(summary_writer *to, table *all, table *metrics, const series *s) {
    bool added;
    listed_series *listed = table_upsert(all, SLICE_OF_OBJECT(s->id), &added);
    if (!listed || !added) return listed;
    const listed_source *from = summary_writer_add_source(to, s->source);
    uint32_t *metric_number = table_upsert(metrics, s->metric->encoded, &added);
    if (!from || !metric_number) return NULL;
    if (added) {
        *metric_number = (uint32_t)table_count(metrics) - 1;
        pb_put_bytes(&to->root, SUMMARY_METRIC, s->metric->encoded);
    }
    *listed = (listed_series){
        .series = s, .number = (uint32_t)table_count(all) - 1, .source = from->number, .metric = *metric_number};
    return listed;
}

static int by_name(const void *left, const void *right) {
    const listed_series *a = *(listed_series *const *)left, *b = *(listed_series *const *)right;
    if (a->metric != b->metric) {
        int order = slice_compare(a->series->metric->name, b->series->metric->name);
        return order ? order : COMPARE(a->metric, b->metric);
    }
    return a->source != b->source ? COMPARE(a->source, b->source)
                                  : slice_compare(a->series->attributes, b->series->attributes);
}

void families_sort(table *all) { table_sort(all, by_name); }

static const listed_series *series_at(const table *listed, size_t i) { return table_at(listed, i); }

/* Appends the streams that the series from `first` to `end` make, and returns how many they are. */
static size_t put_streams(const table *listed, size_t first, size_t end, buffer *out) {
    size_t count = 0;
    for (size_t stop; first < end; first = stop, count++) {
        const listed_series *s = series_at(listed, first);
        uint64_t points = 0;
        for (stop = first; stop < end; stop++) {
            const listed_series *next = series_at(listed, stop);
            if (next->source != s->source || next->metric != s->metric) break;
            points += next->points;
        }
        uint64_t numbers[] = {s->source, s->metric, stop - first, points};
        for (size_t i = 0; i < COUNT(numbers); i++) pb_write_varint(out, numbers[i]);
    }
    return count;
}

void family_list_add(family_list *list, summary_writer *to, const table *listed, size_t first, size_t end,
                     buffer *levels) {
    assert(first <= end && end <= table_count(listed));
    buffer part = {0};
    for (size_t i = first; i < end; i++) {
        pb_write_bytes(&part, series_at(listed, i)->series->attributes);
        pb_write_varint(&part, series_at(listed, i)->points);
    }
    size_t streams = put_streams(listed, first, end, &list->streams);
    list->stream_count += streams;
    list->family_count++;
    pb_write_varint(&list->families, streams);
    extent_write(&list->families, container_flush_part(&to->file, &part));
    pb_write_bytes(&list->families, buffer_slice(levels));
    list->families.failed |= levels->failed;
    buffer_free(levels);
    buffer_free(&part);
}

void family_list_finish(family_list *list, summary_writer *to) {
    summary_writer_put_list(to, SUMMARY_STREAMS, list->stream_count, &list->streams);
    summary_writer_put_list(to, SUMMARY_FAMILIES, list->family_count, &list->families);
}
