/* map_graph.h: gathers the calls of sampled spans, and makes the service map's nodes and edges of them. */
#pragma once

#include "base/table.h"
#include "query/pages/service_map.h"

typedef struct map_vertex map_vertex;
struct map_vertex {
    map_node shown; /* A service's name is its id until the map is made. */
    uint64_t spans; /* Of a service. */
    bool sampled;   /* One of those is in the sample. */

    /* The rest is the graph's own. */
    bool linked;
    bool answers;  /* An external name behind which some service turned out to be. */
    size_t number; /* Among the nodes. */
};

typedef struct {
    query *query;
    table vertices;
    table calls;     /* By their ends. */
    table unnamed;   /* Calls to a database that they do not name. */
    table databases; /* Named ones, by what else is known of them. */
    buffer key;
} map_graph;

void map_graph_init(map_graph *g, query *q);
void map_graph_free(map_graph *g);

/* These three fail only for lack of memory. */
map_vertex *map_graph_service(map_graph *g, const source *from);
map_vertex *map_graph_service_by_id(map_graph *g, slice id);
/* Adds the calls that a span shows, `weight` times. `parent` is NULL if it is not known. */
bool map_graph_add_span(map_graph *g, const record *span, const record *parent, double weight);

bool map_graph_finish(map_graph *g, service_map *out, error *err);
