#include "query/metrics/labels.h"

/* An engine may name a series that has no point in the range, so each is kept until a downsample shows that it counts.
 */
typedef struct {
    const source *source;
    slice attributes;
    bool has_points;
} known_series;

typedef struct {
    downsample_sink sink;
    query *query;
    table sources, series;
} series_list;

static bool open_series(downsample_sink *self, const series *s, void **handle, error *err) {
    series_list *list = CONTAINER_OF(self, series_list, sink);
    bool added;
    known_series *known = table_upsert(&list->series, SLICE_OF_OBJECT(s->id), &added);
    if (!known) return query_no_memory(list->query, err);
    *handle = known->has_points ? NULL : known;
    if (!added) return true;
    const source **from = table_upsert(&list->sources, SLICE_OF_OBJECT(s->source->id), NULL);
    if (from && !*from) *from = query_keep_source(list->query, s->source);
    *known = (known_series){from ? *from : NULL, s->attributes};
    if (!known->source || !arena_keep(&list->series.memory, &known->attributes))
        return query_no_memory(list->query, err);
    return true;
}

static bool add_downsample(downsample_sink *self, void *handle, const downsample *d, uint64_t arrival, error *err) {
    (void)self;
    (void)d;
    (void)arrival;
    (void)err;
    ((known_series *)handle)->has_points = true;
    return true;
}

/* The caller frees the list, even if this fails. */
static bool list_series(series_list *list, query *q, slice name, error *err) {
    *list = (series_list){.sink = {.name = name, .open = open_series, .add = add_downsample}, .query = q};
    table_init(&list->sources, sizeof(const source *), q->memory);
    table_init(&list->series, sizeof(known_series), q->memory);
    scan points;
    return query_scan(q, SIGNAL_METRICS, FILTER_SERIES, &points, err) &&
           engine_scan_downsamples(q->engine, &points, &list->sink, err);
}

static void series_list_free(series_list *list) {
    table_free(&list->sources);
    table_free(&list->series);
}

static void add_keys(key_set *set, const source *from, slice attributes) {
    key_set_add_pairs(set, series_attributes(&(series){.attributes = attributes}), KEY_IS_ATTRIBUTE, 1);
    key_set_add_pairs(set, source_attributes(from), KEY_IS_RESOURCE, 1);
}

bool query_metric_keys(query *q, slice name, key_row **rows, size_t *count, error *err) {
    series_list list;
    key_set set;
    key_set_init(&set, q, FILTER_SERIES);
    bool ok = list_series(&list, q, name, err);
    for (size_t i = 0; ok && i < table_count(&list.series); i++) {
        const known_series *s = table_at(&list.series, i);
        if (!s->has_points) continue;
        add_keys(&set, s->source, s->attributes);
        ok = cancel_check(q->cancel, err);
    }
    ok = ok && key_set_list(&set, rows, count, err);
    key_set_free(&set);
    series_list_free(&list);
    return ok;
}

typedef struct {
    series_sink sink;
    key_set keys;
    table seen; /* By the series' id. */
} key_counts;

static bool count_series_keys(series_sink *self, const series *s, error *err) {
    key_counts *counter = CONTAINER_OF(self, key_counts, sink);
    bool added;
    if (!table_upsert(&counter->seen, SLICE_OF_OBJECT(s->id), &added)) return query_no_memory(counter->keys.query, err);
    if (added) add_keys(&counter->keys, s->source, s->attributes);
    return true;
}

bool query_all_metric_keys(query *q, key_row **rows, size_t *count, error *err) {
    key_counts counter = {.sink.add = count_series_keys};
    key_set_init(&counter.keys, q, FILTER_SERIES);
    table_init(&counter.seen, 0, q->memory);
    scan points;
    bool ok = query_scan(q, SIGNAL_METRICS, FILTER_SERIES, &points, err) &&
              engine_scan_series(q->engine, &points, &counter.sink, err) &&
              key_set_list(&counter.keys, rows, count, err);
    table_free(&counter.seen);
    key_set_free(&counter.keys);
    return ok;
}

bool query_metric_values(query *q, slice name, slice key, slice contains, size_t limit, value_list *out, error *err) {
    filter_term term;
    if (!keys_parse_one(q, "key", key, FILTER_SERIES, &term, err)) return false;
    series_list list;
    value_set set;
    value_set_init(&set, q, contains);
    bool ok = list_series(&list, q, name, err);
    for (size_t i = 0; ok && i < table_count(&list.series); i++) {
        const known_series *s = table_at(&list.series, i);
        match_item item = {.source = s->source, .series = &(series){.attributes = s->attributes}};
        value found;
        if (s->has_points && match_find_value(&term, &item, &found)) value_set_add(&set, found, 1);
        ok = cancel_check(q->cancel, err);
    }
    ok = ok && value_set_list(&set, limit, out, err);
    value_set_free(&set);
    series_list_free(&list);
    return ok;
}
