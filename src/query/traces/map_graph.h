/* map_graph.h: collects sums of calls, and makes the service map's nodes and edges of them. A vertex is anything that a
 * span names; only some of them become nodes. A service is given by its id (service_names.h). */
#pragma once

#include "query/traces/peers.h"
#include "query/traces/service_map.h"

/* Each call counts as its weight (sampling.h). These are integers, so that the order of adding makes no difference. */
typedef struct {
    uint64_t calls, errors;
    unsigned __int128 total_ns;
} __attribute__((packed, aligned(8))) call_sum;

static inline void call_sum_add(call_sum *to, call_sum more) {
    to->calls += more.calls;
    to->errors += more.errors;
    to->total_ns += more.total_ns;
}

typedef struct map_graph map_graph;

/* Returns NULL if the memory is refused. Free the graph before the query's results. */
map_graph *map_graph_create(query *q);
void map_graph_free(map_graph *g);

/* Finds or adds the node of a service, for the caller to set its figures. Returns NULL if the memory is refused. */
map_node *map_graph_service(map_graph *g, slice id);

/* The next three return false if the memory is refused. */

/* Adds a service, and the calls between it and a peer, of which there may be none. */
bool map_graph_add_peer_calls(map_graph *g, slice service, const peer *other, call_sum sum);
bool map_graph_add_service_calls(map_graph *g, slice caller, slice called, call_sum sum);
/* Says that a service has answered a call to this external name, which is therefore no node of its own. */
bool map_graph_mark_answered(map_graph *g, const peer *addressed);

/* Makes the map, in the query's results. Afterwards the graph can only be freed. */
bool map_graph_finish(map_graph *g, service_map *out, error *err);
