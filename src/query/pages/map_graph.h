/* map_graph.h: collects the calls of sampled spans, and makes the service map's nodes and edges of them. A vertex is
 * anything that a span names; only some of them become nodes. Only service_map.c includes this. */
#pragma once

#include "query/pages/service_map.h"

typedef struct {
    map_node shown; /* A service's name is its id until map_graph_finish. */
    uint64_t spans; /* How many spans a service has in all. The caller counts them. */
    bool sampled;   /* One of those has been given to map_graph_add_span. */

    /* The rest is private. */
    bool linked;   /* It is one end of a call. */
    bool answers;  /* It is an external name, behind which some service turned out to be. */
    size_t number; /* Its index among the nodes. */
} map_vertex;

typedef struct map_graph map_graph;

/* Returns NULL if the memory is refused. Free the graph before the query's results. */
map_graph *map_graph_create(query *q);
void map_graph_free(map_graph *g);

/* These two find or add the vertex of a service, which never moves. They return NULL if the memory is refused. */
map_vertex *map_graph_service(map_graph *g, const source *from);
map_vertex *map_graph_service_by_id(map_graph *g, slice id);

/* Returns the vertices in the order in which they were added, and NULL past the last. */
const map_vertex *map_graph_vertex_at(const map_graph *g, size_t index);

/* Adds the calls that a span shows, `weight` times. `parent` is NULL if it is not known. Returns false if the memory is
 * refused. */
bool map_graph_add_span(map_graph *g, const record *span, const record *parent, double weight);

/* Makes the map, in the query's results. Afterwards the graph can only be freed. */
bool map_graph_finish(map_graph *g, service_map *out, error *err);
