/* health.h: the routes that report the server's own state, for probes and for Prometheus.
 *
 * They answer on the event loop, so they work however busy the other threads are. */
#pragma once

#include "api/route.h"
#include "ingest/refusals.h"
#include "server/cluster/follower.h"
#include "server/retention.h"

/* The state of the routes: what they report on. Everything here is borrowed. */
typedef struct {
    const refusals *refusals;
    const server_retention *retention;
    const follower *follower; /* It is NULL unless this server is one. */
    size_t memory_limit_bytes;
    int64_t started_ns; /* Wall time. */
    bool stopping;      /* The server sets this, on the loop, when it begins to stop. */
} health_sources;

extern const route_table health_routes;
