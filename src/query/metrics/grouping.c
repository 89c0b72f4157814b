#include "query/metrics/grouping.h"

#include <stdlib.h>

#include "query/service_names.h"

bool grouping_init(line_grouping *g, query *q, slice by, error *err) {
    *g = (line_grouping){.query = q, .values.account = q->memory, .text.account = q->memory};
    table_init(&g->lines, sizeof(size_t), q->memory);
    return keys_parse(q, "by", by, FILTER_SERIES, &g->keys, err);
}

void grouping_clear(line_grouping *g) {
    table_free(&g->lines);
    buffer_free(&g->values);
    buffer_free(&g->text);
}

bool grouping_line_of(line_grouping *g, const series *s, size_t *line, error *err) {
    buffer_clear(&g->values);
    for (size_t i = 0; i < g->keys.count; i++) {
        keys_group_value(&g->keys, i, &(match_item){.source = s->source, .series = s}, &g->text);
        pb_write_bytes(&g->values, buffer_slice(&g->text));
    }
    bool added;
    size_t *number = table_upsert(&g->lines, buffer_slice(&g->values), &added);
    if (!number || g->values.failed || g->text.failed) return query_no_memory(g->query, err);
    if (added) *number = table_count(&g->lines) - 1;
    *line = *number;
    if (*line < GROUPING_LINES_MAX) return true;
    return error_fail(err, ERR_LIMIT, "by: more than %d series; use fewer keys or a filter", GROUPING_LINES_MAX);
}

static bool name_services(const line_grouping *g, chart *lines, error *err) {
    service_names names;
    service_names_init(&names, g->query);
    for (size_t i = 0; i < lines->count; i++) service_names_add_labels(&names, &g->keys, lines->series[i].labels);
    return service_names_finish(&names, err);
}

bool grouping_make_chart(const line_grouping *g, chart *out, error *err) {
    arena *results = &g->query->results;
    *out =
        (chart){.series = ARENA_ARRAY(results, chart_series, table_count(&g->lines)), .count = table_count(&g->lines)};
    if (!out->series) return query_no_memory(g->query, err);
    for (size_t i = 0; i < out->count; i++) {
        slice values = table_key(&g->lines, table_at(&g->lines, i));
        chart_label *labels = ARENA_ARRAY(results, chart_label, g->keys.count);
        if (!labels || !arena_keep(results, &values)) return query_no_memory(g->query, err);
        pb_reader r = pb_open(values);
        for (size_t k = 0; k < g->keys.count; k++) labels[k] = (chart_label){g->keys.written[k], pb_read_bytes(&r)};
        out->series[i] = (chart_series){.labels = labels, .label_count = g->keys.count};
    }
    return name_services(g, out, err);
}

static int by_labels(const void *left, const void *right) {
    const chart_series *a = left, *b = right;
    int order = 0;
    for (size_t k = 0; !order && k < a->label_count; k++) order = slice_compare(a->labels[k].value, b->labels[k].value);
    return order;
}

void grouping_sort_chart(chart *c) { qsort(c->series, c->count, sizeof *c->series, by_labels); }
