/* service_map.h: which service calls which, and which databases, queues and other servers they use. */
#pragma once

#include "query/query.h"

typedef enum { MAP_SERVICE, MAP_DATABASE, MAP_MESSAGING, MAP_EXTERNAL } map_node_type;

/* A service's figures are exact, and of its endpoints and tasks. The others' are those of the edges that lead to them.
 */
typedef struct {
    slice name;
    map_node_type type;
    double count, errors;
    double p95_ms; /* NaN if it has none. */
} map_node;

/* Estimated from a sample. */
typedef struct {
    size_t from, to; /* Among the nodes. */
    double calls, errors, mean_ms;
} map_edge;

typedef struct {
    map_node *nodes; /* By type and name. */
    size_t node_count;
    map_edge *edges; /* By their ends. */
    size_t edge_count;
} service_map;

bool query_service_map(query *q, service_map *out, error *err);
