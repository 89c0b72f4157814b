/* read_routes.h: the routes that read telemetry, and those that keep what the dashboard remembers. docs/api.md says
 * what they mean. */
#pragma once

#include "api/route.h"

extern const route_table service_routes, endpoint_routes, record_routes, group_routes, download_routes, facet_routes,
    explore_routes, issue_routes, metric_routes, dashboard_routes;
