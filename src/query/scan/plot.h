/* plot.h: turns the states of a chart's cells, of which there is one for each series and step, into its points. */
#pragma once

#include "query/chart.h"
#include "query/scan/accumulators.h"

typedef struct {
    const accumulators *state;
    size_t statistic_count;
    buffer cells[PARALLEL_WORKERS_MAX]; /* These have the figures of the cells that each worker has added. */
} plot;

/* It will plot the question's first statistics, which the state must serve. */
void plot_init(plot *p, const accumulators *state, size_t statistic_count);
void plot_free(plot *p);

/* Adds a cell, once it is whole. Steps are numbered as the grouper does. Several workers may call it at once. */
bool plot_add(plot *p, unsigned worker, uint32_t series_number, uint32_t step, void *state, error *err);

/* Makes a chart for each statistic, in the query's results. Each has the series of `empty`, with their points. */
bool plot_finish(plot *p, const chart *empty, chart *charts, error *err);
