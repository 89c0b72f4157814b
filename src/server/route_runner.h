/* route_runner.h: takes a request for a route from its head to its answer: checks the caller, reads the body, and runs
 * the route off the loop.
 *
 * Each query gets a new thread, so the kernel shares the cores among them and a cheap one never waits behind a slow
 * one. Starting a thread costs far less than any query does. */
#pragma once

#include "server/route_list.h"

#define QUERIES_RUNNING_MAX 32
#define QUERIES_QUEUED_MAX 256

/* `match` has a route. */
void queries_start(server *s, http_request *request, const route_match *match);
