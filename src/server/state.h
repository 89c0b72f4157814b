/* state.h: what the parts of the server share. Private to this folder.
 *
 * All of it belongs to the loop's thread, except the configuration, the catalog, the engine and the budgets. */
#pragma once

#include "accounts/control.h"
#include "api/snapshot_routes.h"
#include "api/sql_routes.h"
#include "base/mutex.h"
#include "base/workers.h"
#include "catalog/catalog.h"
#include "codec/prometheus/families.h"
#include "http/server.h"
#include "ingest/gate.h"
#include "ingest/name_limit.h"
#include "ingest/nesting/nesting.h"
#include "ingest/refusals.h"
#include "ingest/resends.h"
#include "ingest/warm_up.h"
#include "server/clock_file.h"
#include "server/cluster/follower.h"
#include "server/cluster/primary.h"
#include "server/server.h"

#define SERVER_SIGNAL_COUNT 3
#define SERVER_STOPPING_MESSAGE "the server is stopping"

struct server {
    server_config config;
    int64_t started_ns;      /* Wall time. Like the next, it counts as configuration. */
    size_t disk_limit_bytes; /* What config.disk_limit came to. */
    int lock_fd;
    http_listener listener, grpc_listener;

    uv_loop_t loop;
    uv_signal_t signals[SERVER_SIGNAL_COUNT];
    tls_identity *tls;
    http_server *http;
    bool stopping;

    catalog *catalog;
    accounts *accounts;
    control *control;
    engine *engine;
    clock_file *clock_file;     /* For any thread, as is the next. */
    atomic_bool retention_held; /* After a restore. */
    budget scratch_memory, row_memory, query_memory;
    size_t max_row_bytes;
    otlp_cache decoder_cache;
    series_limit *series_limit;
    families *families;
    nesting *nesting;
    name_limit *name_limit;
    recall_state recall;
    sql_console sql;
    alerts *alerts;   /* NULL for a follower. */
    primary *primary; /* At most one of these two is set. */
    follower *follower;
    mutex migration_lock;
    snapshots *snapshots;

    gate gate;
    resends resends;
    workers *decoders;
    refusals refusals;

    size_t running_queries, queued_queries;
    TAILQ_HEAD(, query) query_queue;
};
