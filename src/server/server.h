/* server.h: the whole server, from locking its folder to sealing on the way out. It opens the parts, connects them, and
 * runs the event loop. */
#pragma once

#include "accounts/accounts.h"
#include "alerts/alerts.h"
#include "http/address.h"
#include "ingest/ingest.h"
#include "server/dashboard.h"
#include "store/engine.h"

typedef struct server server;

/* The disk limit as it is configured: a size, or a share of the file system. */
typedef struct {
    size_t bytes;   /* It may be ENGINE_NO_LIMIT. */
    double percent; /* Unless it is 0, this applies in place of `bytes`. */
} disk_limit;

/* docs/configuration.md gives the meaning of each. */
typedef struct {
    const char *data_dir;
    http_address listen;
    http_address grpc_listen;                        /* gRPC is off if this has no host. */
    const char *tls_certificate_path, *tls_key_path; /* Both or neither. */
    const char *cors_origins;                        /* May be NULL. */
    const char *public_url;                          /* With no slash at its end, or NULL. */
    char base_path[DASHBOARD_BASE_PATH_MAX];         /* Empty, or as "/pintail". */
    bool no_auth;
    accounts_settings accounts;
    const char *primary_url;    /* With no slash at its end, or NULL. */
    const char *cluster_secret; /* May be NULL unless `primary_url` is set. */
    const engine_ops *engine;
    engine_remote remote;

    size_t memory_limit_bytes;
    size_t checkpoint_bytes;
    size_t max_request_bytes;
    series_bounds max_series;
    disk_limit disk_limit;
    size_t disk_min_free_bytes;

    int64_t retention_ns[SIGNAL_COUNT]; /* NEVER_NS keeps everything. */
    int64_t summary_retention_ns;
    int64_t seal_interval_ns;
    int64_t apdex_ns;
    int64_t admission_wait_ns;
    int64_t query_timeout_ns;
    int64_t sql_timeout_ns;
    int64_t idle_timeout_ns;
    int64_t read_timeout_ns;

    alerts_config alerts;
} server_config;

static inline bool server_has_grpc(const server_config *config) { return config->grpc_listen.host[0]; }
static inline bool server_has_tls(const server_config *config) { return config->tls_certificate_path; }

/* Locks the folder, binds the ports and recovers the data, in that order, so that mistakes show at once. Copies
 * `config`, but borrows what it points to. From here on the server handles SIGTERM, SIGINT and SIGUSR1. */
bool server_open(const server_config *config, server **out, error *err);
/* Returns the configuration, with the ports that were bound. */
const server_config *server_settings(const server *s);
/* Returns the server's ingest, for telemetry that comes from inside the process. */
ingest *server_ingest(const server *s);
/* Returns whether there is an admin, and so whether callers need a login or a token. */
bool server_has_admin(const server *s);
/* Serves until SIGTERM or SIGINT, and then until the requests in flight are answered. */
void server_run(server *s);
/* Seals, and frees the server even if that fails. */
bool server_close(server *s, error *err);

/* Opens the settings and the data without serving, has the engine check them, and closes them again. */
bool server_check(const server_config *config, engine_check *check, error *err);
