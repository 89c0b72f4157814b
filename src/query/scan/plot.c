#include "query/scan/plot.h"

typedef struct {
    uint32_t series_number, step;
    statistic_set approximate;
    double values[]; /* There is one for each statistic. */
} plotted_cell;

static size_t cell_size(const plot *p) { return sizeof(plotted_cell) + p->statistic_count * sizeof(double); }

void plot_init(plot *p, const accumulators *state, size_t statistic_count) {
    *p = (plot){.state = state, .statistic_count = statistic_count};
    for (size_t i = 0; i < COUNT(p->cells); i++) p->cells[i].account = state->asked->query->memory;
}

void plot_free(plot *p) {
    for (size_t i = 0; i < COUNT(p->cells); i++) buffer_free(&p->cells[i]);
}

bool plot_add(plot *p, unsigned worker, uint32_t series_number, uint32_t step, void *state, error *err) {
    plotted_cell *cell = buffer_extend(&p->cells[worker], cell_size(p));
    if (!cell) return buffer_ok(&p->cells[worker], err);
    *cell = (plotted_cell){.series_number = series_number, .step = step, .approximate = 0};
    for (size_t i = 0; i < p->statistic_count; i++) {
        figure found = accumulators_figure(p->state, i, state, 0);
        cell->values[i] = found.number;
        cell->approximate |= (statistic_set)found.is_approximate << i;
    }
    return true;
}

static int by_series_and_step(const void *left, const void *right) {
    const plotted_cell *a = left, *b = right;
    return a->series_number != b->series_number ? COMPARE(a->series_number, b->series_number)
                                                : COMPARE(a->step, b->step);
}

/* The cells are all in the first buffer, in order. */
static bool plot_statistic(const plot *p, size_t place, chart *out, error *err) {
    query *q = p->state->asked->query;
    const buffer *cells = &p->cells[0];
    chart_point *next = ARENA_ARRAY(&q->results, chart_point, cells->len / cell_size(p));
    if (!next) return query_no_memory(q, err);
    int64_t first_s = question_first_step_ns(p->state->asked) / SECOND_NS, step_s = q->step_ns / SECOND_NS;
    for (size_t at = 0; at < cells->len; at += cell_size(p)) {
        const plotted_cell *cell = (const void *)(cells->data + at);
        if (isnan(cell->values[place])) continue;
        chart_series *line = &out->series[cell->series_number];
        if (line->point_count++ == 0) line->points = next;
        *next++ = (chart_point){.time_s = first_s + cell->step * step_s, .value = cell->values[place]};
        line->is_approximate |= cell->approximate >> place & 1;
        q->distinct_estimated |= line->is_approximate;
    }
    return cancel_check(q->cancel, err);
}

bool plot_finish(plot *p, const chart *empty, chart *charts, error *err) {
    query *q = p->state->asked->query;
    for (size_t i = 1; i < COUNT(p->cells); i++) {
        if (p->cells[i].len) buffer_append(&p->cells[0], buffer_slice(&p->cells[i]));
        buffer_free(&p->cells[i]);
    }
    if (!buffer_ok(&p->cells[0], err)) return false;
    buffer_sort(&p->cells[0], cell_size(p), by_series_and_step);
    for (size_t i = 0; i < p->statistic_count; i++) {
        charts[i] = (chart){.series = arena_dup(&q->results, empty->series, empty->count * sizeof *empty->series),
                            .count = empty->count};
        if (!charts[i].series) return query_no_memory(q, err);
        if (!plot_statistic(p, i, &charts[i], err)) return false;
    }
    return true;
}
