/* status.h: the route that says how a project's telemetry is arriving and, to admins, how the server is doing. */
#pragma once

#include "api/route.h"
#include "ingest/refusals.h"
#include "server/server.h"

/* The state of the route: what it reports on. It is borrowed, and does not change while the server runs. */
typedef struct {
    const server_config *config;
    refusals *refusals;
    size_t disk_limit_bytes; /* What the configured limit came to, or ENGINE_NO_LIMIT. */
    int64_t started_ns;      /* Wall time. */
} status_sources;

extern const route_table status_routes;
