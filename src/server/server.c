#include "server/server.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "accounts/control.h"
#include "alerts/state/journal.h"
#include "api/issue_upgrade.h"
#include "base/heap.h"
#include "base/logger.h"
#include "base/parallel.h"
#include "server/alerting.h"
#include "server/data_lock.h"
#include "server/data_owner.h"
#include "server/memory_plan.h"
#include "server/process.h"
#include "server/router.h"

/* Requests in flight get as long to finish as SDKs wait for an answer. */
#define STOP_GRACE_NS (10 * SECOND_NS)
/* With its keys and a record each way, a TLS connection can hold as much memory as this many plain ones. */
#define TLS_CONNECTION_WEIGHT 4
/* Receipts may take one of this many shares of the rows' memory. */
#define RECEIPT_SHARES 8

#define UNIX_SIGNAL_COUNT 3

/* The owner of every part. Each part is given only what it needs of the others. */
struct server {
    server_config config;
    int64_t started_ns;      /* Wall time. */
    size_t disk_limit_bytes; /* What config.disk_limit came to. */
    spill_space spill;
    int lock_fd;
    bool stopping;
    budget scratch_memory, row_memory, query_memory;

    uv_loop_t loop;
    uv_signal_t signals[UNIX_SIGNAL_COUNT];
    http_listener listener, grpc_listener;
    tls_identity *tls;
    http_server *http;

    clock_file *clock_file;
    catalog *catalog;
    primary *primary; /* At most one of these two is set. */
    follower *follower;
    accounts *accounts;
    control *control;
    receipt_set *receipts;
    engine *engine;
    server_retention *retention;
    ingest *ingest;
    snapshots *snapshots;
    alerting_sources alerting;
    alerts *alerts; /* It is NULL on a follower. */

    health_sources health;
    status_sources status;
    sql_console sql;
    migration_server migration;
    route_runner *runner;
    router router;
};

/* Refuses new work, and lets the loop end once the requests in flight are answered. */
static void stop(server *s) {
    if (s->stopping) return;
    s->stopping = true;
    s->health.stopping = true;
    ingest_drain(s->ingest);
    route_runner_drain(s->runner);
    primary_stop(s->primary);
    if (s->http) http_server_stop(s->http, STOP_GRACE_NS);
}

static void on_signal(uv_signal_t *handle, int number) {
    server *s = handle->data;
    if (s->stopping) return;
    if (number == SIGUSR1) {
        log_info("sealing, on SIGUSR1");
        s->engine->ops->seal(s->engine);
    } else {
        log_info("stopping, on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
        stop(s);
    }
}

/* A signal that comes during recovery waits for the loop, and one during the last seal is ignored. */
static void watch_signals(server *s) {
    static const int numbers[UNIX_SIGNAL_COUNT] = {SIGTERM, SIGINT, SIGUSR1};
    for (size_t i = 0; i < COUNT(numbers); i++) {
        uv_signal_init(&s->loop, &s->signals[i]);
        s->signals[i].data = s;
        uv_signal_start(&s->signals[i], on_signal, numbers[i]);
        uv_unref((uv_handle_t *)&s->signals[i]);
    }
    /* A closed log pipe or a file at its size limit is then an error of one write, and not the end of the process. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

/* Opens a listener, and sets `*address` to what was bound. `flag` names the option for messages. */
static bool bind_port(const server *s, const char *flag, http_address *address, http_listener *listener, error *err) {
    bool loopback;
    char text[HTTP_ADDRESS_TEXT_MAX];
    if (!http_address_is_loopback(address, &loopback, err)) return error_wrap(err, "%s", flag);
    bool unguarded = !loopback && !server_has_admin(s);
    if (unguarded && !s->config.no_auth) {
        return error_fail(err, ERR_INVALID,
                          "%s %s reaches beyond this machine, and there is no admin, and so no login. Make one by "
                          "setting PINTAIL_ADMIN_EMAIL and PINTAIL_ADMIN_PASSWORD, or with `pintail user add EMAIL "
                          "admin`; or pass --no-auth to let everyone who can connect read and write",
                          flag, http_address_format(text, address));
    }
    if (!http_listener_open(address, listener, err)) return error_wrap(err, "%s", flag);
    *address = listener->address;
    if (unguarded)
        log_warn("--no-auth: everyone who can reach %s can read and write all data",
                 http_address_format(text, address));
    return true;
}

static bool resolve_disk_limit(const server_config *config, size_t *bytes, error *err) {
    *bytes = config->disk_limit.bytes;
    if (config->disk_limit.percent == 0) return true;
    size_t total, available;
    if (!fs_space(config->data_dir, &total, &available, err)) return false;
    *bytes = (size_t)((double)total * config->disk_limit.percent / 100);
    return true;
}

static bool open_engine(server *s, const memory_plan *plan, error *err) {
    static const char *const folders[] = {CATALOG_DIR, ALERT_JOURNAL_DIR, NULL};
    const server_config *config = &s->config;
    s->retention = server_retention_create(config);
    if (!s->retention) return error_no_memory(err);
    engine_config settings = {
        .dir = config->data_dir,
        .disk = fs_posix(),
        .follower = config->primary_url != NULL,
        .row_memory = &s->row_memory,
        .seal_memory_bytes = plan->seal_bytes,
        .receipts = s->receipts,
        .checkpoint_bytes = config->checkpoint_bytes,
        .seal_interval_ns = config->seal_interval_ns,
        .apdex_ns = config->apdex_ns,
        .summary_retention_ns = config->summary_retention_ns,
        .server_folders = folders,
        .disk_min_free_bytes = config->disk_min_free_bytes,
        .spill = &s->spill,
        .retention_held = server_retention_hold_flag(s->retention),
        .remote = config->remote,
    };
    memcpy(settings.retention_ns, config->retention_ns, sizeof settings.retention_ns);
    if (!data_owner_check(config->data_dir, config->engine->name, err) ||
        !resolve_disk_limit(config, &settings.disk_limit_bytes, err))
        return error_wrap(err, "cannot open the data in %s", config->data_dir);
    /* An engine that keeps its rows in the data folder replaces this room by what those leave. */
    s->spill = (spill_space){.dir = config->data_dir,
                             .min_free_bytes = config->disk_min_free_bytes,
                             .room_bytes = settings.disk_limit_bytes / 2};
    engine *opened;
    if (!config->engine->open(&settings, &opened, err))
        return error_wrap(err, "cannot open the data in %s", config->data_dir);
    opened->spill = &s->spill;
    s->engine = opened;
    s->disk_limit_bytes = settings.disk_limit_bytes;
    return true;
}

static bool join_cluster(server *s, error *err) {
    const server_config *config = &s->config;
    if (config->primary_url)
        return follower_open(config->primary_url, config->cluster_secret, s->catalog, &s->follower, err);
    if (!config->cluster_secret) return true;
    primary_options options = {
        .secret = config->cluster_secret,
        .catalog = s->catalog,
        .loop = &s->loop,
        .resume = router_resume,
        .context = &s->router,
    };
    return primary_open(&options, &s->primary, err);
}

static bool open_accounts(server *s, error *err) {
    const server_config *config = &s->config;
    accounts_config settings = {
        .settings = config->accounts,
        .no_auth = config->no_auth,
        .public_url = config->public_url,
        .base_path = config->base_path,
        .own_host = config->listen.host,
        .catalog = s->catalog,
        /* Nothing holds this share for long, whereas one slow query could shut every login out of its own. */
        .memory = &s->scratch_memory,
    };
    if (!accounts_open(&settings, &s->accounts, err)) return false;
    if (config->no_auth && server_has_admin(s)) log_warn("--no-auth does nothing, since there is an admin");
    if (!control_open(s->accounts, config->data_dir, &s->control, err))
        log_warn("`pintail user` will work only once the server has stopped: %s", err->message);
    return true;
}

static bool open_http(server *s, const memory_plan *plan, error *err) {
    server_config *config = &s->config;
    if (!bind_port(s, "--listen", &config->listen, &s->listener, err)) return false;
    if (server_has_grpc(config) && !bind_port(s, "--grpc-listen", &config->grpc_listen, &s->grpc_listener, err))
        return false;
    http_options options = {
        .max_connections = s->tls ? plan->max_connections / TLS_CONNECTION_WEIGHT : plan->max_connections,
        .idle_timeout_ns = config->idle_timeout_ns,
        .read_timeout_ns = config->read_timeout_ns,
        .tls = s->tls,
    };
    s->http = http_server_create(&s->loop, &options, err);
    return s->http != NULL;
}

static int64_t retention_for_ingest(void *context, const project *p, signal_kind signal) {
    const server *s = context;
    return server_retention_ns(s->retention, p, signal);
}

static void on_rows_stored(void *context, const batch *rows, int64_t received_ns) {
    const server *s = context;
    if (s->alerts) alerts_note_rows(s->alerts, rows, received_ns);
}

static bool open_ingest(server *s, const memory_plan *plan, error *err) {
    const server_config *config = &s->config;
    ingest_config settings = {
        .loop = &s->loop,
        .engine = s->engine,
        .catalog = s->catalog,
        .accounts = s->accounts,
        .receipts = s->receipts,
        .is_follower = s->follower != NULL,
        .scratch_memory = &s->scratch_memory,
        .row_memory = &s->row_memory,
        .query_memory = &s->query_memory,
        .body_limit_bytes = plan->body_bytes,
        .decode_threads = parallel_core_count(),
        .max_request_bytes = config->max_request_bytes,
        .max_row_bytes = plan->max_row_bytes,
        .max_series = config->max_series,
        .admission_wait_ns = config->admission_wait_ns,
        .cors_origins = config->cors_origins,
        .retention_ns = retention_for_ingest,
        .on_stored = on_rows_stored,
        .context = s,
    };
    return ingest_open(&settings, &s->ingest, err);
}

/* The upgrade begins before anything is ingested, since all that is stored then counts as from before the upgrade. */
static void upgrade_issues(server *s) {
    error err;
    if (issue_upgrade_await(s->catalog, s->engine, &s->query_memory, &err)) return;
    if (issue_upgrade_is_running()) {
        log_info("old issues are regrouped in the background, and are not listed until then");
    } else {
        log_warn("cannot tie issues to their old ids yet, and will try again: %s", err.message);
    }
}

/* Starts the work that goes on between requests. A follower leaves issues and alerts to its primary. */
static bool start_background_work(server *s, error *err) {
    server_retention_start(s->retention, s->engine, s->catalog, &s->query_memory, s->clock_file);
    s->snapshots = snapshots_create(s->config.data_dir);
    if (!s->snapshots) return error_no_memory(err);
    if (s->follower) return follower_start(s->follower, s->accounts, err);

    upgrade_issues(s);
    s->alerting = (alerting_sources){
        .config = &s->config,
        .engine = s->engine,
        .catalog = s->catalog,
        .query_memory = &s->query_memory,
        .ingest = s->ingest,
        .retention = s->retention,
        .snapshots = s->snapshots,
    };
    return alerting_start(&s->alerting, &s->alerts, err);
}

static route_states make_route_states(server *s, const memory_plan *plan) {
    s->health = (health_sources){
        .refusals = ingest_refusals(s->ingest),
        .retention = s->retention,
        .follower = s->follower,
        .memory_limit_bytes = s->config.memory_limit_bytes,
        .started_ns = s->started_ns,
    };
    s->status = (status_sources){
        .config = &s->config,
        .refusals = ingest_refusals(s->ingest),
        .disk_limit_bytes = s->disk_limit_bytes,
        .started_ns = s->started_ns,
    };
    s->sql = (sql_console){.timeout_ns = s->config.sql_timeout_ns,
                           .memory_bytes = plan->sql_bytes,
                           .lenders = {&s->row_memory, &s->scratch_memory}};
    s->migration = (migration_server){
        .ingest = s->ingest,
        .accounts = s->accounts,
        .retention = s->retention,
        .page_lock = MUTEX_INITIALIZER,
    };
    return (route_states){
        .health = &s->health,
        .status = &s->status,
        .sql = &s->sql,
        .snapshots = s->snapshots,
        .migration = &s->migration,
        .retention = s->retention,
        .accounts = s->accounts,
        .alerts = s->alerts,
    };
}

static bool accept_requests(server *s, const memory_plan *plan, error *err) {
    s->runner = route_runner_create(&(route_runner_config){
        .engine = s->engine,
        .catalog = s->catalog,
        .accounts = s->accounts,
        .families = ingest_families(s->ingest),
        .query_memory = &s->query_memory,
        .primary = s->primary,
        .follower = s->follower,
        .apdex_ns = s->config.apdex_ns,
        .query_timeout_ns = s->config.query_timeout_ns,
    });
    if (!s->runner) return error_no_memory(err);
    s->router = (router){
        .config = &s->config,
        .accounts = s->accounts,
        .ingest = s->ingest,
        .primary = s->primary,
        .runner = s->runner,
        .states = make_route_states(s, plan),
    };
    return http_server_accept(s->http, &s->listener, router_for_http_port(&s->router), err) &&
           http_server_accept(s->http, &s->grpc_listener, router_for_grpc_port(&s->router), err);
}

static bool start(server *s, const memory_plan *plan, error *err) {
    const server_config *config = &s->config;
    watch_signals(s);
    if (server_has_tls(config)) {
        s->tls = tls_identity_open(config->tls_certificate_path, config->tls_key_path, err);
        if (!s->tls) return error_wrap(err, "--tls-cert and --tls-key");
    }
    if (!data_lock_take(config->data_dir, &s->lock_fd, err)) return false;
    if (!clock_file_open(config->data_dir, &s->clock_file, err)) return false;
    if (!catalog_open(fs_posix(), config->data_dir, &s->catalog, err)) return false;
    if (!join_cluster(s, err) || !open_accounts(s, err)) return false;
    /* HTTP comes before the engine, since it raises the limit on open files. */
    if (!open_http(s, plan, err)) return false;
    s->receipts = receipt_set_create(&s->row_memory, plan->row_bytes / RECEIPT_SHARES);
    if (!s->receipts) return error_no_memory(err);
    if (!open_engine(s, plan, err) || !clock_file_start(s->clock_file, err)) return false;
    return open_ingest(s, plan, err) && start_background_work(s, err) && accept_requests(s, plan, err);
}

typedef bool start_function(server *s, const memory_plan *plan, error *err);

static bool open_with(start_function *begin, const server_config *config, server **out, error *err) {
    memory_plan plan;
    if (!memory_plan_make(config->memory_limit_bytes, &plan, err)) return error_wrap(err, "--memory-limit");
    heap_tune();
    server *s = calloc(1, sizeof *s);
    int status = s ? uv_loop_init(&s->loop) : UV_ENOMEM;
    if (status < 0) {
        free(s);
        return error_fail(err, ERR_IO, "cannot start the event loop: %s", uv_strerror(status));
    }
    s->config = *config;
    s->started_ns = clock_wall_ns();
    s->lock_fd = -1;

    budget_init(&s->scratch_memory, "decoding", plan.scratch_bytes);
    budget_init(&s->row_memory, "unsealed rows", plan.row_bytes);
    budget_init(&s->query_memory, "queries", plan.query_bytes);
    s->query_memory.reserved = plan.query_bytes / 8;

    if (!begin(s, &plan, err)) {
        server_close(s, &(error){0});
        return false;
    }
    *out = s;
    return true;
}

bool server_open(const server_config *config, server **out, error *err) { return open_with(start, config, out, err); }

static bool open_data_only(server *s, const memory_plan *plan, error *err) {
    const char *dir = s->config.data_dir;
    fs_path path;
    if (strlen(dir) > FS_DIR_MAX || access(fs_join(&path, dir, CATALOG_DIR), F_OK) != 0)
        return error_fail(err, ERR_NOT_FOUND, "%s is not a data folder; pass --data", dir);
    return data_lock_take(dir, &s->lock_fd, err) && catalog_open(fs_posix(), dir, &s->catalog, err) &&
           open_engine(s, plan, err);
}

bool server_check(const server_config *config, engine_check *check, error *err) {
    server *s;
    if (!open_with(open_data_only, config, &s, err)) return false;
    bool ok = s->engine->ops->check(s->engine, check, err);
    bool closed = server_close(s, ok ? err : &(error){0});
    return ok && closed;
}

const server_config *server_settings(const server *s) { return &s->config; }

ingest *server_ingest(const server *s) { return s->ingest; }

bool server_has_admin(const server *s) { return accounts_have_admin(s->accounts); }

void server_run(server *s) { uv_run(&s->loop, UV_RUN_DEFAULT); }

bool server_close(server *s, error *err) {
    stop(s);
    server_run(s);
    http_listener_close(&s->listener);
    http_listener_close(&s->grpc_listener);
    ingest_stop(s->ingest);
    route_runner_destroy(s->runner);
    follower_close(s->follower);
    primary_close(s->primary);
    alerts_close(s->alerts);
    issue_upgrade_stop();
    snapshots_destroy(s->snapshots);
    bool sealed = true;
    if (s->engine) sealed = s->engine->ops->close(s->engine, err);

    control_close(s->control);
    accounts_close(s->accounts);
    catalog_close(s->catalog);
    clock_file_close(s->clock_file);

    for (size_t i = 0; i < COUNT(s->signals) && s->signals[i].data; i++) uv_close((uv_handle_t *)&s->signals[i], NULL);
    server_run(s);
    uv_loop_close(&s->loop);
    tls_identity_close(s->tls);
    budget_destroy(&s->scratch_memory);
    ingest_close(s->ingest);
    receipt_set_destroy(s->receipts);
    server_retention_destroy(s->retention);
    budget_destroy(&s->row_memory);
    budget_destroy(&s->query_memory);
    if (s->lock_fd >= 0) close(s->lock_fd);
    free(s);
    return sealed;
}
