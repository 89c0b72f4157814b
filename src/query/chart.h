/* chart.h: labelled series over time, and the grid of cells from which a query builds them. */
#pragma once

#include "base/table.h"
#include "query/query.h"

typedef struct {
    slice key, value;
} chart_label;

typedef struct {
    int64_t time_s; /* The start of its step. */
    double value;
} chart_point;

typedef struct {
    chart_label *labels;
    size_t label_count;
    chart_point *points; /* They are in order of time. A series may have none. */
    size_t point_count;
    bool is_rest;        /* This series stands for all the rows that the chart's other series do not. */
    bool is_approximate; /* Some of its points are distinct counts that were estimated. */
} chart_series;

typedef struct {
    chart_series *series;
    size_t count;
} chart;

/* Every type of cell has this as its first member. */
typedef struct {
    size_t series;
    int64_t start_ns;
} grid_key;

/* A sparse table with a cell for each series and step. Only the cells that something falls into exist. */
typedef struct {
    int64_t step_ns;
    table cells;
    grid_key *recent[256]; /* This caches the last cell of each series, since rows mostly come in order of time. */
} grid;

/* The grid takes the query's step, and charges its memory to the query. */
void grid_init(grid *g, const query *q, size_t cell_size);
/* Leaves the grid empty and ready for use. */
void grid_free(grid *g);

/* This is the slow path of grid_cell. */
void *grid_find_cell(grid *g, size_t series_number, int64_t time_ns);

/* Returns the series' cell for the step that holds the time, or NULL if the memory is refused. A new cell is all zeros
 * but for its key. */
static inline void *grid_cell(grid *g, size_t series_number, int64_t time_ns) {
    grid_key *recent = g->recent[series_number % COUNT(g->recent)];
    bool hit =
        recent && recent->series == series_number && (uint64_t)(time_ns - recent->start_ns) < (uint64_t)g->step_ns;
    return hit ? recent : grid_find_cell(g, series_number, time_ns);
}

/* Puts the table of cells into order of series, and then of time. */
void grid_sort(grid *g);

/* Gives each of the chart's series its points, in the query's results. The chart must already have a series for each of
 * the grid's. `value_of` returns false for a cell that is to be left out. */
bool grid_plot(grid *g, query *q, bool (*value_of)(void *context, void *cell, double *out), void *context, chart *out,
               error *err);

/* The cell of a grid that only counts. */
typedef struct {
    grid_key key;
    uint64_t count;
} count_cell;

/* Does what grid_plot does, for a grid of count_cell. */
bool grid_plot_counts(grid *g, query *q, chart *out, error *err);
