/* Metrics: which there are, one of them over time, and its exemplars. */
#include "api/read_request.h"
#include "api/read_routes.h"
#include "api/render.h"
#include "model/classic.h"
#include "model/record_json.h"
#include "query/metrics/exemplars.h"
#include "query/metrics/metrics.h"
#include "query/pages/counts.h"

static bool list_metrics(read_request *r, error *err) {
    metric *rows;
    size_t count;
    if (!query_metric_list(&r->query, &rows, &count, err)) return false;
    json_writer *w = &r->json;
    jw_array(jw_key(w, "metrics"));
    for (const metric *m = rows; m < rows + count; m++) {
        jw_object(w);
        jw_string(jw_key(w, "name"), m->name);
        jw_text(jw_key(w, "type"), classic_is_untyped(m) ? CLASSIC_UNTYPED : metric_type_name(m->type));
        jw_string(jw_key(w, "unit"), m->unit);
        jw_string(jw_key(w, "description"), m->description);
        jw_key(w, "temporality");
        if (m->temporality == TEMPORALITY_NONE) {
            jw_null(w);
        } else {
            jw_text(w, m->temporality == TEMPORALITY_DELTA ? "delta" : "cumulative");
        }
        jw_bool(jw_key(w, "monotonic"), m->monotonic);
        jw_object_end(w);
    }
    jw_array_end(w);
    read_request_put_cursor(r, false);
    return true;
}

static bool chart_metric(read_request *r, error *err) {
    slice name;
    unsigned chosen = AGG_DEFAULT;
    if (!params_metric(&r->params, &name, err) ||
        !params_choice(&r->params, PARAM_AGG, metric_agg_names, AGG_DEFAULT, &chosen, err))
        return false;
    metric_options asked = {.name = name, .agg = chosen, .by = r->params.of[PARAM_BY]};
    chart lines;
    if (!query_metric(&r->query, &asked, &lines, err)) return false;
    if (asked.agg != AGG_DEFAULT) jw_text(jw_key(&r->json, "agg"), metric_agg_names[asked.agg]);
    render_chart(&r->json, &r->query, &lines);
    return true;
}

static bool list_exemplars(read_request *r, error *err) {
    slice name;
    exemplar_row *rows;
    size_t count;
    if (!params_metric(&r->params, &name, err) || !query_exemplars(&r->query, name, &rows, &count, err)) return false;
    json_writer *w = &r->json;
    render_step(w, &r->query);
    jw_array(jw_key(w, "exemplars"));
    for (const exemplar_row *row = rows; row < rows + count; row++) {
        jw_object(w);
        jw_int_string(jw_key(w, "time_unix_nano"), row->time_ns);
        jw_double(jw_key(w, "value"), row->value);
        record_json_id(jw_key(w, "trace_id"), SLICE_OF_OBJECT(row->trace), sizeof row->trace);
        record_json_id(jw_key(w, "span_id"), SLICE_OF_OBJECT(row->span), sizeof row->span);
        jw_string(jw_key(w, "service"), row->service);
        value_write_pairs_json(jw_key(w, "attributes"), value_walk_field(row->series_attributes, 1));
        value_write_pairs_json(jw_key(w, "filtered_attributes"), value_walk_field(row->exemplar, EXEMPLAR_ATTRIBUTES));
        jw_object_end(w);
    }
    jw_array_end(w);
    return true;
}

static const route routes[] = {
    READ_ROUTE("metrics", list_metrics, TAKES_RANGE),
    READ_ROUTE("metrics/query", chart_metric, TAKES_RANGE | TAKES_STEP,
               .params = PARAM_BIT(PARAM_NAME) | PARAM_BIT(PARAM_AGG) | PARAM_BIT(PARAM_BY)),
    READ_ROUTE("metrics/exemplars", list_exemplars, TAKES_RANGE | TAKES_STEP, .params = PARAM_BIT(PARAM_NAME)),
};

const route_table metric_routes = {routes, COUNT(routes)};
