/* alerting.h: connects the alerts to the parts of the server that they watch. */
#pragma once

#include "alerts/alerts.h"
#include "api/snapshot_routes.h"
#include "ingest/ingest.h"
#include "server/retention.h"

/* Everything here is borrowed. */
typedef struct {
    const server_config *config; /* It has the ports that were bound, for links. */
    engine *engine;
    catalog *catalog;
    budget *query_memory;
    const ingest *ingest;
    const server_retention *retention;
    snapshots *snapshots;
} alerting_sources;

/* Opens and starts the alerts, and has backups include their state. They borrow `sources`. If `*out` has been set, the
 * caller closes it, even after a failure. */
bool alerting_start(alerting_sources *sources, alerts **out, error *err);
