/* Spans and logs by any keys: their groups, and their charts. */
#include "api/group_replies.h"
#include "api/read_routes.h"
#include "api/render.h"
#include "query/pages/counts.h"

static bool read_question(read_request *r, group_question *out, error *err) {
    const slice *given = r->params.of;
    if (!question_start(out, &r->query, r->route->signal, ROLE_NONE, given[PARAM_EXTRACT], err) ||
        !question_group_by(out, given[PARAM_BY], err) || !question_add_statistics(out, given[PARAM_STAT], err))
        return false;
    if (out->statistic_count == 0 && !question_add_statistics(out, SLICE("count"), err)) return false;
    if (given[PARAM_SORT].len && !question_sort_by(out, given[PARAM_SORT], err)) return false;
    return group_replies_read_order(r, out, err);
}

static bool list_groups(read_request *r, error *err) {
    group_question asked;
    query_page page = read_request_page(r);
    group_list list;
    if (!read_question(r, &asked, err) || !query_groups(&asked, &page, &list, err)) return false;
    json_writer *w = &r->json;
    jw_array(jw_key(w, "groups"));
    for (const listed_group *group = list.groups; group < list.groups + list.count; group++) {
        jw_object(w);
        jw_object(jw_key(w, "labels"));
        render_labels(w, group->labels, asked.by_count);
        jw_object_end(w);
        group_replies_put_values(w, &asked, asked.statistic_count, group->figures);
        jw_object_end(w);
    }
    jw_array_end(w);
    jw_count(jw_key(w, "total"), page.total);
    jw_count(jw_key(w, "total_rows"), list.rows);
    read_request_put_next_page(r, &page);
    return true;
}

/* This counts the stored rows, which sampling does not change, and logs by their severity. */
static bool chart_rows(read_request *r, error *err) {
    chart lines;
    uint64_t total;
    if (!(r->route->signal == SIGNAL_LOGS ? query_log_chart : query_span_chart)(&r->query, &lines, &total, err))
        return false;
    jw_count(jw_key(&r->json, "total"), total);
    render_chart(&r->json, &r->query, &lines);
    return true;
}

static bool chart_groups(read_request *r, error *err) {
    group_question asked;
    if (!read_question(r, &asked, err)) return false;
    if (r->params.of[PARAM_BY].len == 0 && r->params.of[PARAM_STAT].len == 0)
        return params_flag(&r->params, PARAM_REST, &(bool){false}, err) && chart_rows(r, err);
    query_page page;
    uint64_t rows;
    if (!group_replies_put_chart(r, &asked, asked.statistic_count, &page, &rows, err)) return false;
    jw_count(jw_key(&r->json, "total"), rows);
    jw_count(jw_key(&r->json, "total_groups"), page.total);
    return true;
}

#define ROUTES_OF(path, its_signal)                                                                                    \
    READ_ROUTE(path "/groups", list_groups, TAKES_RANGE | TAKES_PAGES, .signal = (its_signal),                         \
               .params = PARAMS_OF_GROUPS),                                                                            \
        READ_ROUTE(path "/chart", chart_groups, TAKES_RANGE | TAKES_STEP | TAKES_PAGES, .signal = (its_signal),        \
                   .params = PARAMS_OF_GROUP_CHARTS)

static const route routes[] = {ROUTES_OF("spans", SIGNAL_SPANS), ROUTES_OF("logs", SIGNAL_LOGS)};

const route_table group_routes = {routes, COUNT(routes)};
