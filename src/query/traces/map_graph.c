#include "query/traces/map_graph.h"

#include <math.h>

#include "base/table.h"
#include "query/service_names.h"

#define NOT_SHOWN SIZE_MAX

typedef struct {
    map_node shown; /* A service's name is its id until map_graph_finish. */
    bool linked;    /* It is one end of a call. */
    bool answers;   /* It is an external name, behind which some service turned out to be. */
    size_t number;  /* Its index among the nodes. */
} map_vertex;

/* One message can have a span for receiving it and another for processing it, and likewise for making and sending it.
 * So the first of each pair counts only on an edge that has none of the second. */
typedef struct {
    map_vertex *from, *to;
    call_sum main, fallback;
} edge;

/* What is known of a database besides its name. A member that is 0 stands for any. */
typedef struct {
    uint64_t system, server;
    map_vertex *caller;
} database_key;

/* This is the `server` of calls that do not say which server they went to. */
#define SERVER_NOT_GIVEN 1

typedef struct {
    database_key key;
    map_vertex *by_system; /* Where the calls go if no named database fits. */
    call_sum sum;
} unnamed_calls;

struct map_graph {
    query *query;
    table vertices;  /* Each map_vertex, by its type and name. */
    table calls;     /* Each edge, by its two ends. */
    table unnamed;   /* The unnamed_calls to databases whose name they do not give, by their database_key. */
    table databases; /* A pointer to the vertex of a named database, by each database_key that fits it. */
    buffer key;
};

map_graph *map_graph_create(query *q) {
    map_graph *g = ARENA_NEW(&q->results, map_graph);
    if (!g) return NULL;
    *g = (map_graph){.query = q, .key.account = q->memory};
    table_init(&g->vertices, sizeof(map_vertex), q->memory);
    table_init(&g->calls, sizeof(edge), q->memory);
    table_init(&g->unnamed, sizeof(unnamed_calls), q->memory);
    table_init(&g->databases, sizeof(map_vertex *), q->memory);
    return g;
}

void map_graph_free(map_graph *g) {
    table_free(&g->vertices);
    table_free(&g->calls);
    table_free(&g->unnamed);
    table_free(&g->databases);
    buffer_free(&g->key);
}

/* ---- Vertices ---- */

static void begin_key(map_graph *g, map_node_type type) {
    buffer_clear(&g->key);
    buffer_byte(&g->key, (char)type);
}

/* Finds or adds the vertex whose type and name are in the key buffer. */
static map_vertex *vertex_of_key(map_graph *g) {
    bool added;
    map_vertex *found = g->key.failed ? NULL : table_upsert(&g->vertices, buffer_slice(&g->key), &added);
    if (!found || !added) return found;
    slice key = table_key(&g->vertices, found);
    found->shown = (map_node){.name = slice_tail(key, 1), .type = (map_node_type)key.ptr[0], .p95_ms = NAN};
    return found;
}

static map_vertex *service_vertex(map_graph *g, slice id) {
    begin_key(g, MAP_SERVICE);
    buffer_append(&g->key, id);
    return vertex_of_key(g);
}

map_node *map_graph_service(map_graph *g, slice id) {
    map_vertex *service = service_vertex(g, id);
    return service ? &service->shown : NULL;
}

static map_vertex *peer_vertex(map_graph *g, const peer *other) {
    if (other->category == WORK_DATABASE || other->category == WORK_MESSAGING) {
        begin_key(g, other->category == WORK_DATABASE ? MAP_DATABASE : MAP_MESSAGING);
        buffer_append(&g->key, other->system.len ? other->system : SLICE("database"));
        if (other->name.len) buffer_byte(&g->key, ' ');
    } else {
        begin_key(g, MAP_EXTERNAL);
    }
    buffer_append(&g->key, other->name);
    return vertex_of_key(g);
}

/* ---- Calls ---- */

static bool add_calls(map_graph *g, map_vertex *from, map_vertex *to, call_sum sum, bool is_fallback) {
    map_vertex *ends[] = {from, to};
    edge *found = table_upsert(&g->calls, SLICE_OF_OBJECT(ends), NULL);
    if (!found) return false;
    from->linked = to->linked = true;
    found->from = from;
    found->to = to;
    call_sum_add(is_fallback ? &found->fallback : &found->main, sum);
    return true;
}

/* ---- Databases ----
 *
 * A pool's span for connecting, or one of a library above the driver, often leaves out the database's name. Such a call
 * goes to the database that other calls name on the same server. */

static database_key database_key_of(const peer *database, map_vertex *caller) {
    return (database_key){
        .system = database->system.len ? hash_bytes(database->system) : 0,
        .server = database->host.len ? hash_seeded(database->host, (uint64_t)database->port) : SERVER_NOT_GIVEN,
        .caller = caller,
    };
}

/* Indexes a named database by each combination of what is known of it. Where a key fits several databases, it takes the
 * first by name, so that the map is the same on every load. */
static bool index_database(map_graph *g, database_key known, map_vertex *database) {
    const database_key keys[] = {
        known,
        {.system = known.system, .server = known.server},
        {.system = known.system, .caller = known.caller},
        {.server = known.server, .caller = known.caller},
        {.server = known.server},
        {.caller = known.caller},
    };
    for (size_t i = 0; i < COUNT(keys); i++) {
        map_vertex **indexed = table_upsert(&g->databases, SLICE_OF_OBJECT(keys[i]), NULL);
        if (!indexed) return false;
        if (!*indexed || slice_compare(database->shown.name, (*indexed)->shown.name) < 0) *indexed = database;
    }
    return true;
}

static map_vertex *find_database(const map_graph *g, const unnamed_calls *calls) {
    database_key known = calls->key;
    const database_key by_server[] = {
        known,
        {.system = known.system, .server = known.server},
        {.system = known.system, .server = SERVER_NOT_GIVEN, .caller = known.caller},
    };
    const database_key by_caller = {.system = known.system, .caller = known.caller};
    bool has_server = known.server != SERVER_NOT_GIVEN;
    for (size_t i = 0; i < (has_server ? COUNT(by_server) : 1); i++) {
        const database_key *key = has_server ? &by_server[i] : &by_caller;
        map_vertex **indexed = table_find(&g->databases, SLICE_OF_OBJECT(*key));
        if (indexed) return *indexed;
    }
    return calls->by_system;
}

static bool add_database_call(map_graph *g, map_vertex *caller, const peer *database, call_sum sum) {
    database_key key = database_key_of(database, caller);
    map_vertex *called = peer_vertex(g, database);
    if (!called) return false;
    if (database->system.len && database->name.len)
        return index_database(g, key, called) && add_calls(g, caller, called, sum, false);
    if (database->name.len) return add_calls(g, caller, called, sum, false);
    unnamed_calls *later = table_upsert(&g->unnamed, SLICE_OF_OBJECT(key), NULL);
    if (!later) return false;
    later->key = key;
    later->by_system = called;
    call_sum_add(&later->sum, sum);
    return true;
}

/* ---- Adding calls ---- */

bool map_graph_add_peer_calls(map_graph *g, slice service, const peer *other, call_sum sum) {
    map_vertex *own = service_vertex(g, service);
    if (!own) return false;
    if (other->flow == FLOW_NONE || sum.calls == 0) return true;
    if (other->category == WORK_DATABASE) return add_database_call(g, own, other, sum);
    map_vertex *vertex = peer_vertex(g, other);
    if (!vertex) return false;
    if (other->flow == FLOW_IN || other->flow == FLOW_FETCHED)
        return add_calls(g, vertex, own, sum, other->flow == FLOW_FETCHED);
    return add_calls(g, own, vertex, sum, other->flow == FLOW_PREPARED);
}

bool map_graph_add_service_calls(map_graph *g, slice caller, slice called, call_sum sum) {
    assert(sum.calls > 0);
    map_vertex *from = service_vertex(g, caller), *to = service_vertex(g, called);
    return from && to && add_calls(g, from, to, sum, false);
}

bool map_graph_mark_answered(map_graph *g, const peer *addressed) {
    map_vertex *alias = peer_vertex(g, addressed);
    if (alias) alias->answers = true;
    return alias != NULL;
}

/* ---- The answer ---- */

static int by_type_and_name(const void *left, const void *right) {
    static const int rank[] = {[MAP_SERVICE] = 0, [MAP_DATABASE] = 1, [MAP_MESSAGING] = 2, [MAP_EXTERNAL] = 3};
    const map_node *a = &(*(map_vertex *const *)left)->shown, *b = &(*(map_vertex *const *)right)->shown;
    return a->type != b->type ? COMPARE(rank[a->type], rank[b->type]) : slice_compare(a->name, b->name);
}

static int by_ends(const void *left, const void *right) {
    const edge *a = *(edge *const *)left, *b = *(edge *const *)right;
    return a->from != b->from ? COMPARE(a->from->number, b->from->number) : COMPARE(a->to->number, b->to->number);
}

/* Calls to a name that a service has, or answers under, are on the map as that service's. */
static bool is_shown(const map_vertex *v, const service_names *services) {
    if (v->shown.type == MAP_SERVICE) return true;
    if (v->shown.type != MAP_EXTERNAL) return v->linked;
    return v->linked && !v->answers && !service_names_has(services, v->shown.name);
}

/* Gives each vertex the name to show, and the number NOT_SHOWN if it is not to be a node. */
static bool name_vertices(map_graph *g, error *err) {
    service_names services;
    service_names_init(&services, g->query);
    bool kept = true;
    for (size_t i = 0; i < table_count(&g->vertices); i++) {
        map_node *node = &((map_vertex *)table_at(&g->vertices, i))->shown;
        if (node->type == MAP_SERVICE) {
            service_names_add(&services, &node->name);
        } else {
            kept &= arena_keep(&g->query->results, &node->name);
        }
    }
    for (size_t i = 0; kept && i < table_count(&g->vertices); i++) {
        map_vertex *v = table_at(&g->vertices, i);
        v->number = is_shown(v, &services) ? 0 : NOT_SHOWN;
    }
    if (!service_names_finish(&services, err)) return false;
    if (!kept) return query_no_memory(g->query, err);
    return true;
}

static bool list_nodes(map_graph *g, service_map *out, error *err) {
    if (!name_vertices(g, err)) return false;
    table_sort(&g->vertices, by_type_and_name);
    for (size_t i = 0; i < table_count(&g->vertices); i++) {
        map_vertex *v = table_at(&g->vertices, i);
        if (v->number == NOT_SHOWN) continue;
        v->number = out->node_count++;
        out->nodes[v->number] = v->shown;
    }
    return true;
}

static void list_edges(map_graph *g, service_map *out) {
    table_sort(&g->calls, by_ends);
    for (size_t i = 0; i < table_count(&g->calls); i++) {
        const edge *next = table_at(&g->calls, i);
        if (next->to->number == NOT_SHOWN) continue;
        assert(next->from->number != NOT_SHOWN); /* Only an external name is hidden, and none makes a call. */
        call_sum sum = next->main.calls > 0 ? next->main : next->fallback;
        map_edge made = {
            .from = next->from->number,
            .to = next->to->number,
            .calls = (double)sampling_round(sum.calls),
            .errors = (double)sampling_round(sum.errors),
            .mean_ms = round((double)sum.total_ns / (double)sum.calls) / (double)MILLISECOND_NS,
        };
        out->edges[out->edge_count++] = made;
        if (next->to->shown.type == MAP_SERVICE) continue;
        out->nodes[made.to].count += made.calls;
        out->nodes[made.to].errors += made.errors;
    }
}

bool map_graph_finish(map_graph *g, service_map *out, error *err) {
    for (size_t i = 0; i < table_count(&g->unnamed); i++) {
        const unnamed_calls *calls = table_at(&g->unnamed, i);
        if (!add_calls(g, calls->key.caller, find_database(g, calls), calls->sum, false))
            return query_no_memory(g->query, err);
    }
    arena *results = &g->query->results;
    *out = (service_map){.nodes = ARENA_ARRAY(results, map_node, table_count(&g->vertices)),
                         .edges = ARENA_ARRAY(results, map_edge, table_count(&g->calls))};
    if (!out->nodes || !out->edges) return query_no_memory(g->query, err);
    if (!list_nodes(g, out, err)) return false;
    list_edges(g, out);
    return true;
}
