#include "results/bar_chart.h"

#include <math.h>

#include "harness/progress.h"
#include "results/results.h"

enum { WIDTH = 860, LABEL_WIDTH = 340, BAR_MAX = 440, TOP = 44, ROW_HEIGHT = 22, BAR_HEIGHT = 16 };

static const char *const COLOURS[] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"};

static void put_escaped(buffer *svg, const char *text) {
    for (; *text; text++) {
        if (*text == '<' || *text == '>' || *text == '&') {
            buffer_printf(svg, "&#%d;", *text);
        } else {
            buffer_byte(svg, (uint8_t)*text < ' ' ? ' ' : *text);
        }
    }
}

/* `colours` maps the backends seen so far to their numbers. */
static const char *colour_of(json_t *colours, const char *backend) {
    if (!json_object_get(colours, backend)) {
        json_object_set_new(colours, backend, json_integer((json_int_t)json_object_size(colours)));
    }
    return COLOURS[(size_t)json_integer_value(json_object_get(colours, backend)) % COUNT(COLOURS)];
}

static void put_label(const bar_chart *c, const json_t *row, buffer *svg) {
    static const char *const KEYS[] = {"backend", "shape", "signal"};
    for (size_t i = 0; i < COUNT(KEYS); i++) {
        put_escaped(svg, results_text(row, KEYS[i]));
        buffer_text(svg, ", ");
    }
    char count[PROGRESS_COUNT_MAX];
    double detail = results_get(row, c->detail);
    put_escaped(svg, isnan(detail) ? results_text(row, c->detail) : progress_count(count, detail));
}

bool bar_chart_draw(const bar_chart *c, const json_t *rows, buffer *svg) {
    double largest = 0;
    size_t bars = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        double figure = results_get(json_array_get(rows, i), c->figure);
        largest = fmax(largest, figure);
        bars += figure > 0;
    }
    if (!bars) return false;
    buffer_printf(svg,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" role=\"img\""
                  " font-family=\"sans-serif\" font-size=\"13\">\n<title>%s</title>\n"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
                  "<text x=\"12\" y=\"24\" font-weight=\"bold\">%s</text>\n",
                  WIDTH, TOP + (bars + 1) * ROW_HEIGHT, c->title, c->title);
    json_t *colours = json_object();
    for (size_t i = 0, y = TOP; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        double figure = results_get(row, c->figure), width = fmax(figure / largest * BAR_MAX, 1);
        if (!(figure > 0)) continue;
        char text[PROGRESS_COUNT_MAX];
        buffer_printf(svg, "<text x=\"%d\" y=\"%zu\" text-anchor=\"end\">", LABEL_WIDTH - 8, y + 13);
        put_label(c, row, svg);
        buffer_printf(svg, "</text>\n<rect x=\"%d\" y=\"%zu\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n",
                      LABEL_WIDTH, y, width, BAR_HEIGHT, colour_of(colours, results_text(row, "backend")));
        buffer_printf(svg, "<text x=\"%.1f\" y=\"%zu\">%s</text>\n", LABEL_WIDTH + width + 6, y + 13,
                      progress_count(text, figure));
        y += ROW_HEIGHT;
    }
    json_decref(colours);
    buffer_text(svg, "</svg>\n");
    return true;
}
