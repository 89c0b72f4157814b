#include "cli/serve/serve_options.h"

#include "accounts/declarations.h"
#include "base/build.h"
#include "base/text.h"
#include "cli/serve/account_options.h"
#include "cli/serve/cluster_options.h"
#include "ingest/cors.h"
#include "server/memory_plan.h"
#include "server/process.h"
#include "store/clickhouse/clickhouse_engine.h"
#include "store/native/native_engine.h"
#include "store/sqlite/sqlite_engine.h"

static bool is_off(slice text) { return slice_equal_nocase(text, SLICE("off")); }

static bool parse_address(slice text, void *field, error *err) { return http_address_parse(text, field, err); }

static bool parse_grpc_address(slice text, void *field, error *err) {
    *(http_address *)field = (http_address){0};
    if (is_off(text)) return true;
    return http_address_parse(text, field, err);
}

static bool parse_origins(slice text, void *field, error *err) {
    return cors_check_list(text, err) && option_text(text, field, err);
}

static bool parse_base_path(slice text, void *field, error *err) { return dashboard_parse_base_path(text, field, err); }

static const engine_ops *const engines[] = {
#if !PINTAIL_SMALL
    &native_engine,
    &clickhouse_engine,
#endif
    &sqlite_engine,
};

static bool parse_engine(slice text, void *field, error *err) {
    buffer names = {0};
    const engine_ops *found = NULL;
    for (size_t i = 0; i < COUNT(engines); i++) {
        if (slice_equal_nocase(text, slice_of(engines[i]->name))) found = engines[i];
        buffer_printf(&names, "%s%s", i ? ", " : "", engines[i]->name);
    }
    if (!found)
        error_set(err, ERR_UNSUPPORTED, "there is no engine '%.80s' in this build, which has %.*s", text.ptr,
                  SLICE_ARGS(buffer_slice(&names)));
    buffer_free(&names);
    *(const engine_ops **)field = found;
    return found != NULL;
}

static bool parse_memory_limit(slice text, void *field, error *err) {
    return option_size(text, field, err) && memory_plan_make(*(size_t *)field, &(memory_plan){0}, err);
}

/* "6m" is far more likely to mean months, and taking it for minutes would delete everything at the start. */
static bool check_not_months(slice text, error *err) {
    double count;
    text = slice_trim(text);
    if (text.len == 0 || ascii_lower(text.ptr[text.len - 1]) != 'm') return true;
    if (!text_to_double(slice_trim(slice_head(text, text.len - 1)), &count) || count <= 0 || count >= 60) return true;
    return error_fail(err, ERR_INVALID, "%.*s could be months or minutes; write %gd for months, or %gs for minutes",
                      SLICE_ARGS(slice_head(text, 20)), count * 30, count * 60);
}

static bool parse_retention(slice text, void *field, error *err) {
    *(int64_t *)field = NEVER_NS;
    if (is_off(text)) return true;
    if (!check_not_months(text, err) || !option_duration(text, field, err)) return false;
    if (*(int64_t *)field == 0) return error_fail(err, ERR_INVALID, "must be more than 0; to keep everything, say off");
    return true;
}

static bool parse_disk_limit(slice text, void *field, error *err) {
    disk_limit *limit = field;
    *limit = (disk_limit){.bytes = ENGINE_NO_LIMIT};
    if (is_off(text)) return true;
    if (text.len == 0 || text.ptr[text.len - 1] != '%') return option_positive_size(text, &limit->bytes, err);
    slice number = slice_trim(slice_head(text, text.len - 1));
    if (text_to_double(number, &limit->percent) && limit->percent > 0 && limit->percent <= 100) return true;
    return error_fail(err, ERR_INVALID, "'%.80s' is not a share above 0%% and up to 100%%", text.ptr);
}

static bool parse_series_count(slice text, void *field, error *err) {
    *(size_t *)field = SIZE_MAX;
    if (is_off(text)) return true;
    if (text_to_u64(text, field) && *(size_t *)field > 0) return true;
    return error_fail(err, ERR_INVALID, "'%.80s' is not a number above 0, in digits alone, or off", text.ptr);
}

static bool parse_log_level(slice text, void *field, error *err) {
    if (logger_parse_level(text, field)) return true;
    return error_fail(err, ERR_INVALID, "'%.80s' is not one of debug, info, warn and error", text.ptr);
}

#define OWN(field) offsetof(serve_settings, field)
#define SERVER(field) offsetof(serve_settings, server.field)

static const option options[] = {
    {"data", "DIR", option_text, SERVER(data_dir), .fallback = "./data", .help = "The folder that holds all data."},
    {"demo", .parse = option_switch, .offset = OWN(demo),
     .help = "Show a made-up web shop, from a temporary folder that is removed at the end. --data is not touched."},
    {"listen", "HOST:PORT", parse_address, SERVER(listen), .fallback = "127.0.0.1:4318",
     .help = "For OTLP/HTTP and the API. Port 0 picks a free one."},
    {"grpc-listen", "HOST:PORT|off", parse_grpc_address, SERVER(grpc_listen), .fallback = "127.0.0.1:4317",
     .help = "For OTLP/gRPC."},
    {"tls-cert", "FILE", option_text, SERVER(tls_certificate_path),
     .help = "A PEM certificate and its chain. Both ports then speak only TLS. A renewal needs no restart."},
    {"tls-key", "FILE", option_text, SERVER(tls_key_path), .help = "The certificate's PEM key."},
    {"cors-origins", "LIST", parse_origins, SERVER(cors_origins),
     .help = "Web pages that may send OTLP from the browser, such as https://app.example.com,http://localhost:*."},
    {"base-path", "PATH", parse_base_path, SERVER(base_path),
     .help = "The path under which a reverse proxy offers this server, such as /pintail."},
    {"no-auth", .parse = option_switch, .offset = SERVER(no_auth),
     .help =
         "With no admin, allow addresses beyond loopback, any Host and proxies. Everyone who can connect may then read "
         "and write."},
    {"admin-email", "EMAIL", option_email, SERVER(accounts.admin_email),
     .help = "The admin to make if there is none. From then on, reading needs a login and sending a token."},
    {"admin-password", "TEXT", option_password, SERVER(accounts.admin_password),
     .help = "That admin's first password. Other users can see flags, so give secrets in the environment or the file."},
    {"projects", "LIST", option_projects, SERVER(accounts.projects), .help = "Projects to make if they are missing."},
    {"ingest-tokens", "LIST", option_ingest_tokens, SERVER(accounts.ingest_tokens),
     .help = "Tokens that send to a project, each as PROJECT:TOKEN."},
    {"api-tokens", "LIST", option_api_tokens, SERVER(accounts.api_tokens),
     .help = "Tokens for the API and all projects, each as viewer:TOKEN, editor:TOKEN or admin:TOKEN."},
    {"login-lifetime", "TIME", option_positive_duration, SERVER(accounts.login_lifetime_ns), .fallback = "30d",
     .help = "How long a login lasts."},
    {"public-url", "URL", option_public_url, SERVER(public_url),
     .help = "The address at which people open Pintail. It is for links, checks of the Origin, and Secure cookies."},
    {"trusted-proxies", "LIST", option_networks, SERVER(accounts.trusted_proxies),
     .help = "Addresses or networks of proxies whose X-Forwarded-For is believed, such as 127.0.0.1,10.0.0.0/8."},
    {"proxy-user-header", "NAME", option_header_name, SERVER(accounts.proxy_user_header),
     .help = "The header in which a trusted proxy gives the email address of a user whom it has logged in."},
    {"engine", "NAME", parse_engine, SERVER(engine), .fallback = PINTAIL_SMALL ? "sqlite" : "duckdb",
     .help = "The storage engine."},
    {"clickhouse-url", "LIST", option_text, SERVER(remote.urls),
     .help = "For --engine clickhouse: each node, as http://USER:PASSWORD@HOST:8123 or with https."},
    {"clickhouse-cluster", "NAME", option_text, SERVER(remote.cluster),
     .help = "The cluster that those nodes make up, if there are several."},
    {"clickhouse-database", "NAME", option_text, SERVER(remote.database), .fallback = "pintail",
     .help = "The database, which is made if it is missing."},
    {"clickhouse-ca", "FILE", option_text, SERVER(remote.ca_path),
     .help = "PEM certificates by which to trust ClickHouse, in place of the system's."},
    {"primary", "URL", option_text, SERVER(primary_url),
     .help = "Follow this server, which owns the settings and the alerts. Both must use one ClickHouse database."},
    {"cluster-secret", "TEXT", option_cluster_secret, SERVER(cluster_secret),
     .help = "What followers prove themselves with. Give the same to the primary and to each of them."},
    {"memory-limit", "SIZE", parse_memory_limit, SERVER(memory_limit_bytes),
     .help = "For the whole process; at least 256MB. By default half of the cgroup's limit or of RAM, at most 4GB.",
     .other_variable = "DUCKDB_MEMORY_LIMIT"},
    {"checkpoint-threshold", "SIZE", option_positive_size, SERVER(checkpoint_bytes), .fallback = "256MB",
     .help = "Size of the write-ahead log that forces a seal.", .other_variable = "DUCKDB_CHECKPOINT_THRESHOLD"},
    {"seal-interval", "TIME", option_positive_duration, SERVER(seal_interval_ns), .fallback = "1h",
     .help = "The longest that a row stays unsealed."},
    {"retention", "TIME|off", parse_retention, OWN(retention_ns), .fallback = "30d", .help = "How long data is kept."},
    {"retention-spans", "TIME|off", parse_retention, SERVER(retention_ns[SIGNAL_SPANS]),
     .help = "In place of --retention, for spans."},
    {"retention-logs", "TIME|off", parse_retention, SERVER(retention_ns[SIGNAL_LOGS]),
     .help = "In place of --retention, for logs."},
    {"retention-metrics", "TIME|off", parse_retention, SERVER(retention_ns[SIGNAL_METRICS]),
     .help = "In place of --retention, for metrics."},
    {"retention-summaries", "TIME|off", parse_retention, SERVER(summary_retention_ns), .fallback = "400d",
     .help = "How long hourly summaries are kept, if that is longer than their rows."},
    {"disk-limit", "SIZE|N%|off", parse_disk_limit, SERVER(disk_limit), .fallback = "50%",
     .help = "Past this size, or share of the file system, the oldest data is removed."},
    {"disk-min-free", "SIZE", option_size, SERVER(disk_min_free_bytes), .fallback = "1GB",
     .help = "With less free on the file system, ingest gets 503."},
    {"apdex-threshold", "TIME", option_positive_duration, SERVER(apdex_ns), .fallback = "500ms",
     .help = "The longest that a satisfied request takes."},
    {"max-request-size", "SIZE", option_positive_size, SERVER(max_request_bytes), .fallback = "64MB",
     .help = "Of an export request, both before and after inflating."},
    {"max-series", "N|off", parse_series_count, SERVER(max_series.per_project), .fallback = "1000000",
     .help = "Metric series of a project with a point in the last hour. Past it, points of new series are refused."},
    {"max-series-per-metric", "N|off", parse_series_count, SERVER(max_series.per_metric), .fallback = "200000",
     .help = "The same for one metric, so that its flood leaves room for the others."},
    {"admission-wait", "TIME", option_duration, SERVER(admission_wait_ns), .fallback = "5s",
     .help = "How long an export may wait for memory before it gets 503."},
    {"query-timeout", "TIME", option_positive_duration, SERVER(query_timeout_ns), .fallback = "30s",
     .help = "When a query gets 504."},
    {"sql-timeout", "TIME", option_positive_duration, SERVER(sql_timeout_ns), .fallback = "30s",
     .help = "When an SQL query gets 504."},
    {"idle-timeout", "TIME", option_positive_duration, SERVER(idle_timeout_ns), .fallback = "2m",
     .help = "How long a connection stays open between requests."},
    {"read-timeout", "TIME", option_positive_duration, SERVER(read_timeout_ns), .fallback = "30s",
     .help = "How long a client may take over its headers, or stall a body or an answer."},
    {"alert-interval", "TIME", option_positive_duration, SERVER(alerts.interval_ns), .fallback = "1m",
     .help = "How often rules are evaluated."},
    {"alert-delay", "TIME", option_duration, SERVER(alerts.delay_ns), .fallback = "30s",
     .help = "How long rules wait for rows to arrive."},
    {"heartbeat-url", "URL", option_text, SERVER(alerts.heartbeat_url),
     .help = "Gets a GET at every alert interval while all is well, so that its silence can be noticed."},
    {"log-level", "LEVEL", parse_log_level, OWN(log_level), .fallback = "info", .help = "debug, info, warn or error."},
    {"config", "FILE", option_text, OWN(config_path),
     .help = "A file of 'name = value' lines, named as these flags are."},
};

static bool add_alert_setting(void *settings, arena *memory, size_t line, slice name, slice text, error *err) {
    return alerts_config_add(&((serve_settings *)settings)->server.alerts, memory, line, name, text, err);
}

const option_table serve_options = {
    .command = "pintail serve",
    .options = options,
    .count = COUNT(options),
    .add_dotted = add_alert_setting,
};

bool serve_options_parse(char *const *arguments, char *const *environment, arena *memory, serve_settings *settings,
                         error *err) {
    *settings = (serve_settings){.server.memory_limit_bytes = memory_plan_default_limit(process_available_memory())};
    if (!options_parse(&serve_options, arguments, environment, memory, settings, err)) return false;
    if (!settings->server.tls_certificate_path != !settings->server.tls_key_path)
        return error_fail(err, ERR_INVALID, "--tls-cert and --tls-key go together; they may name the same file");
    if (settings->server.remote.urls && !settings->server.engine->shared)
        return error_fail(err, ERR_INVALID, "--clickhouse-url goes with --engine clickhouse");
    if (settings->demo && settings->server.engine->shared)
        return error_fail(err, ERR_INVALID, "--demo would leave its made-up rows in ClickHouse; use another --engine");
    if (!declarations_check(&settings->server.accounts, err) ||
        !account_options_resolve_public_url(&settings->server, memory, err) ||
        !cluster_options_resolve(&settings->server, memory, err))
        return false;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (settings->server.retention_ns[signal] == 0) settings->server.retention_ns[signal] = settings->retention_ns;
    }
    settings->server.alerts.config_path = settings->config_path;
    return alerts_config_check(&settings->server.alerts, err);
}
