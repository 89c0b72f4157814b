/* route_list.h: joins every feature's table of routes, and finds the route for a request. */
#pragma once

#include "accounts/accounts.h"
#include "alerts/alerts.h"
#include "api/route.h"
#include "api/snapshot_routes.h"
#include "api/sql_routes.h"
#include "server/health.h"
#include "server/migration.h"
#include "server/retention.h"
#include "server/status.h"

/* What the routes of each feature find as the `state` of their call. Everything here is borrowed. */
typedef struct {
    health_sources *health;
    status_sources *status;
    sql_console *sql;
    snapshots *snapshots;
    migration_server *migration;
    server_retention *retention;
    accounts *accounts;
    alerts *alerts; /* It is NULL on a follower, which forwards all of their routes. */
} route_states;

/* Which of a table's routes a follower leaves to its primary. */
typedef enum {
    FORWARD_CHANGES, /* Every method but GET. This is the default. */
    FORWARD_NONE,
    FORWARD_ALL,
} route_forwarding;

typedef struct {
    const route_table *table;
    void *state; /* What its routes find in their call. */
    route_forwarding forwarding;
} listed_routes;

/* Gives the table at `index`. Returns false past the last. */
bool route_list_at(const route_states *states, size_t index, listed_routes *out);

#define ROUTE_METHODS_TEXT_MAX 64

typedef struct {
    const route *route; /* It is NULL if no route has both the method and the path. */
    void *state;
    bool for_primary;           /* Whether a follower forwards the request. */
    slice args[ROUTE_ARGS_MAX]; /* The path's parameters, still percent-encoded. */
    size_t arg_count;
    char methods[ROUTE_METHODS_TEXT_MAX]; /* The methods that the path takes, as for an Allow header. */
} route_match;

/* HEAD finds the route for GET. Where several paths match, the one with the fewest parameters wins. */
route_match route_list_find(const route_states *states, slice method, slice path);
