/* service_map.h: which service calls which, and which databases, queues and other servers they use. */
#pragma once

#include "query/query.h"

typedef enum { MAP_SERVICE, MAP_DATABASE, MAP_MESSAGING, MAP_EXTERNAL } map_node_type;

/* A service's figures are those of its endpoints and tasks. The figures of any other node are the sums
 * of the edges that lead to it. */
typedef struct {
    slice name;
    map_node_type type;
    double count, errors;
    double p95_ms; /* It is NAN if the node has no latency. */
} map_node;

/* An edge's figures count every selected span, by its weight. */
typedef struct {
    size_t from, to; /* These are indexes of nodes. */
    double calls, errors, mean_ms;
} map_edge;

typedef struct {
    map_node *nodes; /* They are sorted by type and name. */
    size_t node_count;
    map_edge *edges; /* They are sorted by their ends. */
    size_t edge_count;
} service_map;

bool query_service_map(query *q, service_map *out, error *err);
