/* Services: what each has sent, in which versions, and whom it calls. */
#include "api/read_request.h"
#include "api/read_routes.h"
#include "api/render.h"
#include "query/pages/counts.h"
#include "query/pages/versions.h"
#include "query/traces/service_map.h"

static bool list_services(read_request *r, error *err) {
    service_row *rows;
    size_t count;
    if (!query_services(&r->query, QUERY_ALL_SIGNALS, &rows, &count, err)) return false;
    json_writer *w = &r->json;
    jw_array(jw_key(w, "services"));
    for (const service_row *row = rows; row < rows + count; row++) {
        jw_object(w);
        jw_string(jw_key(w, "name"), row->name);
        if (row->namespace.len) jw_string(jw_key(w, "namespace"), row->namespace);
        jw_count(jw_key(w, "spans"), row->rows[SIGNAL_SPANS]);
        jw_count(jw_key(w, "logs"), row->rows[SIGNAL_LOGS]);
        jw_count(jw_key(w, "points"), row->rows[SIGNAL_METRICS]);
        jw_object_end(w);
    }
    jw_array_end(w);
    read_request_put_cursor(r, false);
    return true;
}

static bool list_versions(read_request *r, error *err) {
    query_page page = read_request_page(r);
    version_row *rows;
    size_t count;
    if (!query_versions(&r->query, &page, &rows, &count, err)) return false;
    json_writer *w = &r->json;
    render_step(w, &r->query);
    jw_array(jw_key(w, "versions"));
    for (const version_row *row = rows; row < rows + count; row++) {
        jw_object(w);
        jw_string(jw_key(w, "service"), row->service);
        jw_string(jw_key(w, "version"), row->version);
        render_time(jw_key(w, "first_seen"), row->first_ns);
        render_time(jw_key(w, "last_seen"), row->last_ns);
        jw_count(jw_key(w, "spans"), row->rows[SIGNAL_SPANS]);
        jw_count(jw_key(w, "logs"), row->rows[SIGNAL_LOGS]);
        jw_bool(jw_key(w, "deployed"), row->deployed);
        jw_bool(jw_key(w, "current"), row->current);
        jw_object_end(w);
    }
    jw_array_end(w);
    read_request_put_next_page(r, &page);
    return true;
}

static bool map_services(read_request *r, error *err) {
    static const char *const types[] = {"service", "database", "messaging", "external"};
    service_map map;
    if (!query_service_map(&r->query, &map, err)) return false;
    json_writer *w = &r->json;
    jw_array(jw_key(w, "nodes"));
    for (const map_node *node = map.nodes; node < map.nodes + map.node_count; node++) {
        jw_object(w);
        jw_string(jw_key(w, "name"), node->name);
        jw_text(jw_key(w, "type"), types[node->type]);
        jw_double(jw_key(w, "count"), node->count);
        jw_double(jw_key(w, "errors"), node->errors);
        render_optional(jw_key(w, "p95_ms"), node->p95_ms);
        jw_object_end(w);
    }
    jw_array_end(w);
    jw_array(jw_key(w, "edges"));
    for (const map_edge *edge = map.edges; edge < map.edges + map.edge_count; edge++) {
        jw_object(w);
        jw_count(jw_key(w, "from"), edge->from);
        jw_count(jw_key(w, "to"), edge->to);
        jw_double(jw_key(w, "calls"), edge->calls);
        jw_double(jw_key(w, "errors"), edge->errors);
        jw_double(jw_key(w, "mean_ms"), edge->mean_ms);
        jw_object_end(w);
    }
    jw_array_end(w);
    return true;
}

static const route routes[] = {
    READ_ROUTE("services", list_services, TAKES_RANGE),
    READ_ROUTE("services/map", map_services, TAKES_RANGE),
    READ_ROUTE("versions", list_versions, TAKES_RANGE | TAKES_STEP | TAKES_PAGES, .usual_limit = 1000),
};

const route_table service_routes = {routes, COUNT(routes)};
