/* bar_chart.h: draws one column of a table of results as an SVG chart, with a bar for each row and a colour for each
 * backend. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

typedef struct {
    const char *file, *title;
    const char *table, *figure; /* These are the keys of the table, and of the column that the bars show. */
    const char *detail;         /* This column tells the rows of one signal apart, and ends each bar's label. */
} bar_chart;

/* Appends the chart to `svg`. It returns false, and appends nothing, if no row has a positive figure. */
bool bar_chart_draw(const bar_chart *c, const json_t *rows, buffer *svg);
