/* What sets some spans or logs apart: heatmaps, on which to see them, and comparisons of them with the others. */
#include <math.h>

#include "api/issue_lineage.h"
#include "api/read_request.h"
#include "api/read_routes.h"
#include "api/render.h"
#include "query/pages/compare.h"
#include "query/pages/heatmap.h"

static bool get_heatmap(read_request *r, error *err) {
    signal_kind signal = r->route->signal;
    slice key = slice_trim(r->params.of[PARAM_KEY]);
    if (key.len == 0 && signal == SIGNAL_LOGS)
        return error_fail(err, ERR_INVALID, "key: logs have no duration, so say which attribute has the number");
    heatmap map;
    if (!query_heatmap(&r->query, signal, key.len ? key : SLICE("duration"), &map, err)) return false;
    json_writer *w = &r->json;
    render_step(w, &r->query);
    jw_count(jw_key(w, "total"), map.total);
    jw_array(jw_key(w, "buckets"));
    for (size_t i = 0; i < map.counts.count; i++) {
        jw_object(w);
        jw_double(jw_key(w, "from"), map.buckets[i].from);
        jw_double(jw_key(w, "to"), map.buckets[i].to);
        jw_count(jw_key(w, "count"), map.buckets[i].count);
        render_points(jw_key(w, "points"), &map.counts.series[i]);
        jw_object_end(w);
    }
    jw_array_end(w);
    return true;
}

static bool read_selection(read_request *r, compared_selection *out, error *err) {
    const params *p = &r->params;
    *out = (compared_selection){.filter = slice_trim(p->of[PARAM_SELECTION]), .from_ns = 0, .to_ns = INT64_MAX};
    if (!out->filter.len && !p->of[PARAM_SELECTION_FROM].len && !p->of[PARAM_SELECTION_TO].len) {
        return error_fail(err, ERR_INVALID,
                          "selection: say which rows to compare with the others, as a filter such as status:error");
    }
    if (!params_time(p, PARAM_SELECTION_FROM, r->call->now_ns, &out->from_ns, err) ||
        !params_time(p, PARAM_SELECTION_TO, r->call->now_ns, &out->to_ns, err))
        return false;
    if (out->from_ns > out->to_ns) return error_fail(err, ERR_INVALID, "selection_from is after selection_to");
    if (r->query.lineage || !slice_contains(out->filter, SLICE("@issue"))) return true;
    return issue_lineage_load(r->call->catalog, &r->query, err);
}

static void put_counts(json_writer *w, row_counts rows) {
    jw_count(jw_key(w, "selected"), rows.selected);
    jw_count(jw_key(w, "other"), rows.other);
}

static void put_value(json_writer *w, const contrast_value *v) {
    jw_object(w);
    if (v->kind == CONTRAST_ABSENCE) {
        jw_null(jw_key(w, "value"));
    } else {
        jw_string(jw_key(w, "value"), v->text);
    }
    if (v->kind == CONTRAST_RANGE && isfinite(v->from)) jw_double(jw_key(w, "from"), v->from);
    if (v->kind == CONTRAST_RANGE && isfinite(v->to)) jw_double(jw_key(w, "to"), v->to);
    jw_string(jw_key(w, "filter"), v->filter);
    put_counts(w, v->rows);
    jw_double(jw_key(w, "selected_share"), v->selected_share);
    jw_double(jw_key(w, "other_share"), v->other_share);
    jw_double(jw_key(w, "score"), v->score);
    jw_object_end(w);
}

static bool get_comparison(read_request *r, error *err) {
    compared_selection selection;
    comparison found;
    if (!read_selection(r, &selection, err) ||
        !query_compare(&r->query, r->route->signal, selection, r->limit, &found, err))
        return false;
    json_writer *w = &r->json;
    put_counts(w, found.total);
    jw_array(jw_key(w, "keys"));
    for (const compared_key *key = found.keys; key < found.keys + found.count; key++) {
        jw_object(w);
        jw_string(jw_key(w, "key"), key->written);
        jw_double(jw_key(w, "score"), key->values->score);
        jw_bool(jw_key(w, "in_selection"), key->is_in_selection);
        jw_array(jw_key(w, "values"));
        for (size_t i = 0; i < key->value_count; i++) put_value(w, &key->values[i]);
        jw_array_end(w);
        jw_object_end(w);
    }
    jw_array_end(w);
    jw_bool(jw_key(w, "more"), found.more);
    return true;
}

#define SELECTION_PARAMS (PARAM_BIT(PARAM_SELECTION) | PARAM_BIT(PARAM_SELECTION_FROM) | PARAM_BIT(PARAM_SELECTION_TO))

static const route routes[] = {
    READ_ROUTE("spans/heatmap", get_heatmap, TAKES_RANGE | TAKES_STEP, .signal = SIGNAL_SPANS,
               .params = PARAM_BIT(PARAM_KEY)),
    READ_ROUTE("logs/heatmap", get_heatmap, TAKES_RANGE | TAKES_STEP, .signal = SIGNAL_LOGS,
               .params = PARAM_BIT(PARAM_KEY)),
    READ_ROUTE("spans/compare", get_comparison, TAKES_RANGE | TAKES_LIMIT, .signal = SIGNAL_SPANS,
               .params = SELECTION_PARAMS),
    READ_ROUTE("logs/compare", get_comparison, TAKES_RANGE | TAKES_LIMIT, .signal = SIGNAL_LOGS,
               .params = SELECTION_PARAMS),
};

const route_table explore_routes = {routes, COUNT(routes)};
