/* bar_chart.h: one figure of a table of results as an SVG bar chart, with a bar for each row and a colour for each
 * backend.
 */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

typedef struct {
    const char *file, *title;
    const char *table, *figure;
    const char *detail; /* The key that tells the rows of one signal apart. */
} bar_chart;

/* False if no row has the figure. */
bool bar_chart_draw(const bar_chart *c, const json_t *rows, buffer *svg);
