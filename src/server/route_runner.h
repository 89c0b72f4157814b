/* route_runner.h: takes a request for a route from its head to its answer: checks the caller, reads the body, and runs
 * the route off the loop. Call these functions on the event loop's thread.
 *
 * Each call gets a new thread, so the kernel shares the cores among them and a cheap one never waits behind a slow
 * one. Starting a thread costs far less than any query does. */
#pragma once

#include "server/cluster/follower.h"
#include "server/cluster/primary.h"
#include "server/route_list.h"

typedef struct route_runner route_runner;

/* Everything here is borrowed. */
typedef struct {
    engine *engine;
    catalog *catalog;
    accounts *accounts;
    struct families *families;
    budget *query_memory;
    primary *primary; /* At most one of these two is set. */
    follower *follower;
    int64_t apdex_ns;
    int64_t query_timeout_ns;
} route_runner_config;

/* Returns NULL without memory. */
route_runner *route_runner_create(const route_runner_config *config);
/* Refuses new requests from now on, except for routes that run on the loop. Accepts NULL. */
void route_runner_drain(route_runner *runner);
/* Every request must have been answered. Accepts NULL. */
void route_runner_destroy(route_runner *runner);

/* Takes over a request for `match->route`, which must be set, and answers it in the end. */
void route_runner_start(route_runner *runner, http_request *request, const route_match *match);
