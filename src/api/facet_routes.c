/* The keys and values that a filter can name, and the filters to try when one finds nothing. */
#include "api/read_request.h"
#include "api/read_routes.h"
#include "base/utf8.h"
#include "model/filter/alternatives.h"
#include "query/issues/issue_keys.h"
#include "query/metrics/labels.h"
#include "query/pages/facets.h"

static void put_keys(read_request *r, const key_row *rows, size_t count) {
    static const char *const types[] = {"field", "attribute", "resource"};
    json_writer *w = &r->json;
    jw_array(jw_key(w, "keys"));
    for (const key_row *row = rows; row < rows + count; row++) {
        jw_object(w);
        jw_string(jw_key(w, "key"), row->written);
        jw_text(jw_key(w, "type"), types[row->type]);
        jw_object_end(w);
    }
    jw_array_end(w);
}

static bool list_keys(read_request *r, error *err) {
    signal_kind signal = r->route->signal;
    key_row *rows;
    size_t count;
    slice name;
    if (signal == SIGNAL_METRICS
            ? !params_metric(&r->params, &name, err) || !query_metric_keys(&r->query, name, &rows, &count, err)
            : !query_keys(&r->query, signal, &rows, &count, err))
        return false;
    put_keys(r, rows, count);
    return true;
}

static bool list_issue_keys(read_request *r, error *err) {
    key_row *rows;
    size_t count;
    if (!query_issue_keys(&r->query, &rows, &count, err)) return false;
    put_keys(r, rows, count);
    return true;
}

static bool read_sought(const read_request *r, slice *key, slice *contains, error *err) {
    *key = slice_trim(r->params.of[PARAM_KEY]);
    *contains = r->params.of[PARAM_CONTAINS];
    if (key->len == 0) return error_fail(err, ERR_INVALID, "key: say whose values");
    if (contains->len > SUGGESTION_MAX_BYTES || !utf8_valid(*contains))
        return error_fail(err, ERR_INVALID, "contains: this is not UTF-8 of at most %d bytes", SUGGESTION_MAX_BYTES);
    return true;
}

static void put_values(read_request *r, const value_list *values) {
    json_writer *w = &r->json;
    jw_array(jw_key(w, "values"));
    for (size_t i = 0; i < values->count; i++) jw_string(w, values->rows[i].text);
    jw_array_end(w);
    jw_bool(jw_key(w, "more"), values->more);
}

static bool list_values(read_request *r, error *err) {
    signal_kind signal = r->route->signal;
    slice name, key, contains;
    value_list values;
    if (!read_sought(r, &key, &contains, err)) return false;
    if (signal == SIGNAL_METRICS ? !params_metric(&r->params, &name, err) ||
                                       !query_metric_values(&r->query, name, key, contains, r->limit, &values, err)
                                 : !query_values(&r->query, signal, key, contains, r->limit, &values, err))
        return false;
    put_values(r, &values);
    return true;
}

static bool list_issue_values(read_request *r, error *err) {
    slice key, contains;
    value_list values;
    if (!read_sought(r, &key, &contains, err) || !query_issue_values(&r->query, key, contains, r->limit, &values, err))
        return false;
    put_values(r, &values);
    return true;
}

static void put_facet(json_writer *w, const facet *f) {
    jw_object(w);
    jw_string(jw_key(w, "key"), f->key);
    jw_bool(jw_key(w, "exact"), true);
    jw_bool(jw_key(w, "more"), f->values.more);
    jw_array(jw_key(w, "values"));
    for (const value_row *row = f->values.rows; row < f->values.rows + f->values.count; row++) {
        jw_object(w);
        jw_string(jw_key(w, "value"), row->text);
        jw_double(jw_key(w, "count"), row->count);
        jw_object_end(w);
    }
    jw_array_end(w);
    jw_object_end(w);
}

static bool list_facets(read_request *r, error *err) {
    facet *facets;
    size_t count;
    uint64_t total;
    if (!query_facets(&r->query, r->route->signal, r->params.of[PARAM_KEYS], r->limit, &facets, &count, &total, err))
        return false;
    jw_count(jw_key(&r->json, "total"), total);
    jw_array(jw_key(&r->json, "facets"));
    for (size_t i = 0; i < count; i++) put_facet(&r->json, &facets[i]);
    jw_array_end(&r->json);
    return true;
}

static bool put_alternatives(read_request *r, filter_subject subject, error *err) {
    filter_alternatives found;
    if (!filter_list_alternatives(r->params.of[PARAM_Q], subject, &r->query.results, &found, err)) return false;
    json_writer *w = &r->json;
    jw_array(jw_key(w, "alternatives"));
    for (size_t i = 0; i < found.count; i++) {
        jw_object(w);
        jw_string(jw_key(w, "q"), found.items[i].text);
        jw_string(jw_key(w, "title"), found.items[i].title);
        jw_object_end(w);
    }
    jw_array_end(w);
    return true;
}

static bool list_alternatives(read_request *r, error *err) {
    return put_alternatives(r, query_subject_of(r->route->signal), err);
}

static bool list_issue_alternatives(read_request *r, error *err) { return put_alternatives(r, FILTER_EXCEPTIONS, err); }

static const route routes[] = {
    READ_ROUTE("spans/keys", list_keys, TAKES_RANGE, .signal = SIGNAL_SPANS),
    READ_ROUTE("spans/values", list_values, TAKES_RANGE | TAKES_LIMIT, .signal = SIGNAL_SPANS,
               .params = PARAM_BIT(PARAM_KEY) | PARAM_BIT(PARAM_CONTAINS)),
    READ_ROUTE("spans/facets", list_facets, TAKES_RANGE | TAKES_LIMIT, .signal = SIGNAL_SPANS, .usual_limit = 10,
               .params = PARAM_BIT(PARAM_KEYS)),
    READ_ROUTE("logs/keys", list_keys, TAKES_RANGE, .signal = SIGNAL_LOGS),
    READ_ROUTE("logs/values", list_values, TAKES_RANGE | TAKES_LIMIT, .signal = SIGNAL_LOGS,
               .params = PARAM_BIT(PARAM_KEY) | PARAM_BIT(PARAM_CONTAINS)),
    READ_ROUTE("logs/facets", list_facets, TAKES_RANGE | TAKES_LIMIT, .signal = SIGNAL_LOGS, .usual_limit = 10,
               .params = PARAM_BIT(PARAM_KEYS)),
    READ_ROUTE("issues/keys", list_issue_keys, TAKES_RANGE),
    READ_ROUTE("issues/values", list_issue_values, TAKES_RANGE | TAKES_LIMIT,
               .params = PARAM_BIT(PARAM_KEY) | PARAM_BIT(PARAM_CONTAINS)),
    READ_ROUTE("metrics/keys", list_keys, TAKES_RANGE, .signal = SIGNAL_METRICS, .params = PARAM_BIT(PARAM_NAME)),
    READ_ROUTE("metrics/values", list_values, TAKES_RANGE | TAKES_LIMIT, .signal = SIGNAL_METRICS,
               .params = PARAM_BIT(PARAM_NAME) | PARAM_BIT(PARAM_KEY) | PARAM_BIT(PARAM_CONTAINS)),
    READ_ROUTE("spans/alternatives", list_alternatives, .signal = SIGNAL_SPANS, .params = PARAM_BIT(PARAM_Q)),
    READ_ROUTE("logs/alternatives", list_alternatives, .signal = SIGNAL_LOGS, .params = PARAM_BIT(PARAM_Q)),
    READ_ROUTE("metrics/alternatives", list_alternatives, .signal = SIGNAL_METRICS, .params = PARAM_BIT(PARAM_Q)),
    READ_ROUTE("issues/alternatives", list_issue_alternatives, .params = PARAM_BIT(PARAM_Q)),
};

const route_table facet_routes = {routes, COUNT(routes)};
