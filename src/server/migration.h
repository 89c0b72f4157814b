/* migration.h: the server's side of `pintail migrate`, which docs/migrating.md describes. */
#pragma once

#include "accounts/accounts.h"
#include "api/route.h"
#include "base/mutex.h"
#include "ingest/ingest.h"
#include "server/retention.h"

/* The state of the routes. What it points to is borrowed. */
typedef struct {
    ingest *ingest;
    accounts *accounts;
    const server_retention *retention;
    mutex page_lock; /* It is held while a page is stored. Initialise it with MUTEX_INITIALIZER. */
} migration_server;

extern const route_table migration_routes;
