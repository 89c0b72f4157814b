#include "query/chart.h"

void grid_init(grid *g, const query *q, size_t cell_size) {
    *g = (grid){.step_ns = q->step_ns};
    table_init(&g->cells, cell_size, q->memory);
}

void grid_free(grid *g) {
    table_free(&g->cells);
    memset(g->recent, 0, sizeof g->recent);
}

void *grid_find_cell(grid *g, size_t series_number, int64_t time_ns) {
    grid_key key = {.series = series_number, .start_ns = time_ns - time_ns % g->step_ns};
    grid_key *cell = table_upsert(&g->cells, SLICE_OF_OBJECT(key), NULL);
    if (cell) *cell = key;
    g->recent[series_number % COUNT(g->recent)] = cell;
    return cell;
}

static int by_key(const void *left, const void *right) {
    const grid_key *a = *(grid_key *const *)left, *b = *(grid_key *const *)right;
    return a->series != b->series ? COMPARE(a->series, b->series) : COMPARE(a->start_ns, b->start_ns);
}

void grid_sort(grid *g) { table_sort(&g->cells, by_key); }

bool grid_plot(grid *g, query *q, bool (*value_of)(void *context, void *cell, double *out), void *context, chart *out,
               error *err) {
    grid_sort(g);
    size_t count = table_count(&g->cells);
    chart_point *next = ARENA_ARRAY(&q->results, chart_point, count);
    if (!next) return query_no_memory(q, err);
    for (size_t i = 0; i < count; i++) {
        grid_key *cell = table_at(&g->cells, i);
        if (!cancel_check(q->cancel, err)) return false;
        if (!value_of(context, cell, &next->value)) continue;
        next->time_s = cell->start_ns / SECOND_NS;
        chart_series *line = &out->series[cell->series];
        if (line->point_count == 0) line->points = next;
        line->point_count++;
        next++;
    }
    return true;
}

static bool count_of_cell(void *context, void *cell, double *out) {
    (void)context;
    *out = (double)((count_cell *)cell)->count;
    return true;
}

bool grid_plot_counts(grid *g, query *q, chart *out, error *err) {
    return grid_plot(g, q, count_of_cell, NULL, out, err);
}
