/* grouping.h: gives each combination of a metric query's `by` values a line on the chart. */
#pragma once

#include "query/chart.h"
#include "query/keys.h"

#define GROUPING_LINES_MAX 20000

typedef struct {
    query *query;
    key_list keys;
    table lines;
    buffer values, text;
} line_grouping;

/* Prepares to group by a list of keys. The caller calls grouping_clear afterwards, even if this fails. */
bool grouping_init(line_grouping *g, query *q, slice by, error *err);
/* Forgets the lines and frees their memory, but keeps the keys. */
void grouping_clear(line_grouping *g);

/* Finds the number of a series' line, and adds the line if it is new. */
bool grouping_line_of(line_grouping *g, const series *s, size_t *line, error *err);
/* Makes a chart of the lines, by their numbers and without points. */
bool grouping_make_chart(const line_grouping *g, chart *out, error *err);
void grouping_sort_chart(chart *c);
