#include "api/group_replies.h"

#include "api/render.h"

/* From here on a double is written with an exponent. */
#define PLAIN_DOUBLE_BELOW 1e15
/* A sign, and the digits of 2^127. */
#define WIDE_INTEGER_MAX_BYTES 40

bool group_replies_read_order(const read_request *r, group_question *asked, error *err) {
    static const char *const orders[] = {"desc", "asc"};
    unsigned ascending = asked->order.ascending;
    if (!params_choice(&r->params, PARAM_ORDER, orders, COUNT(orders), &ascending, err)) return false;
    asked->order.ascending = ascending;
    return true;
}

/* An integer is a JSON number with all its digits, so that a client which can hold it has it exactly. */
static void put_figure(json_writer *w, figure shown) {
    if (!shown.is_integer || fabs(shown.number) < PLAIN_DOUBLE_BELOW) {
        render_optional(w, shown.number);
        return;
    }
    __int128 integer = (__int128)shown.number + (__int128)shown.remainder;
    char text[WIDE_INTEGER_MAX_BYTES], *end = text + sizeof text, *at = end;
    for (__int128 rest = integer < 0 ? -integer : integer; rest; rest /= 10) *--at = (char)('0' + (int)(rest % 10));
    if (integer < 0) *--at = '-';
    jw_raw(w, (slice){at, (size_t)(end - at)});
}

void group_replies_put_values(json_writer *w, const group_question *asked, size_t count, const figure *figures) {
    bool has_approximate = false;
    jw_object(jw_key(w, "values"));
    for (size_t i = 0; i < count; i++) {
        put_figure(jw_key_slice(w, asked->statistics[i].written), figures[i]);
        has_approximate |= figures[i].is_approximate;
    }
    jw_object_end(w);
    if (!has_approximate) return;
    jw_array(jw_key(w, "approximate"));
    for (size_t i = 0; i < count; i++) {
        if (figures[i].is_approximate) jw_string(w, asked->statistics[i].written);
    }
    jw_array_end(w);
}

static bool check_stat_label(const group_question *asked, error *err) {
    for (size_t i = 0; i < asked->by_count; i++) {
        if (slice_equal(asked->by[i].written, SLICE("stat")))
            return error_fail(err, ERR_INVALID,
                              "by: the label 'stat' names each series' statistic; write \"stat\" in quotes");
    }
    return true;
}

bool group_replies_put_chart(read_request *r, const group_question *asked, size_t count, query_page *page,
                             uint64_t *rows, error *err) {
    group_chart_options options = {.statistic_count = count};
    chart charts[STATISTICS_ASKED_MAX];
    *page = read_request_page(r);
    if (count > 1 && !check_stat_label(asked, err)) return false;
    if (!params_flag(&r->params, PARAM_REST, &options.wants_rest, err) ||
        !query_group_charts(asked, options, page, charts, rows, err))
        return false;
    json_writer *w = &r->json;
    render_step(w, &r->query);
    jw_array(jw_key(w, "series"));
    for (size_t line = 0; line < charts->count; line++) {
        for (size_t i = 0; i < count; i++) {
            chart_label stat = {.key = SLICE("stat"), .value = asked->statistics[i].written};
            render_series(w, &charts[i].series[line], count > 1 ? &stat : NULL);
        }
    }
    jw_array_end(w);
    read_request_put_next_page(r, page);
    return true;
}
