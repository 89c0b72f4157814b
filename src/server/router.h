/* router.h: decides which part of the server answers a request: a receiver of ingest, a route or the dashboard.
 *
 * It runs on the event loop's thread. */
#pragma once

#include "http/server.h"
#include "server/cluster/primary.h"
#include "server/route_runner.h"
#include "server/server.h"

/* Where requests can go. Everything here is borrowed. */
typedef struct {
    const server_config *config;
    accounts *accounts;
    ingest *ingest;
    primary *primary; /* It is NULL unless this server has followers. */
    route_runner *runner;
    route_states states;
} router;

/* Each returns the handler for one port, which borrows `r`. */
http_handler router_for_http_port(router *r);
http_handler router_for_grpc_port(router *r);

/* Goes on with a request that the primary has held. `context` is the router. */
void router_resume(void *context, http_request *request);
