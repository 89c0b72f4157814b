#include "server/alerting.h"

#include "base/trusted_clock.h"

_Static_assert(REFUSALS_CAUSE_COUNT <= ALERTS_CAUSES_MAX, "a rule must see every cause");

static bool refusal_count_at(void *context, size_t index, const char **cause, uint64_t *count) {
    const alerting_sources *s = context;
    return refusals_total_at(ingest_refusals(s->ingest), index, cause, count);
}

static int64_t rows_kept_from_ns(void *context, project_id id) {
    const alerting_sources *s = context;
    project p;
    if (!projects_find_id(s->catalog, id, &p)) return NEVER_NS;
    if (server_retention_is_held(s->retention)) return 0;
    return trusted_clock_ns() -
           MIN(server_retention_ns(s->retention, &p, SIGNAL_SPANS), server_retention_ns(s->retention, &p, SIGNAL_LOGS));
}

/* Without --public-url, links are good only where the server's own address is. */
static const char *base_url(const server_config *config, buffer *out) {
    if (config->public_url) return config->public_url;
    char text[HTTP_ADDRESS_TEXT_MAX];
    http_address address = config->listen;
    if (strcmp(address.host, "0.0.0.0") == 0 || strcmp(address.host, "::") == 0)
        address = (http_address){"localhost", address.port};
    buffer_printf(out, "%s://%s%s", server_has_tls(config) ? "https" : "http", http_address_format(text, &address),
                  config->base_path);
    return buffer_c_string(out);
}

static bool copy_alerts(void *context, arena *memory, buffer *files, error *err) {
    return alerts_copy(context, memory, files, err);
}

bool alerting_start(alerting_sources *sources, alerts **out, error *err) {
    const server_config *config = sources->config;
    buffer url = {0};
    alerts_options options = {
        .config = config->alerts,
        .data_dir = config->data_dir,
        .base_url = base_url(config, &url),
        .disk = fs_posix(),
        .engine = sources->engine,
        .catalog = sources->catalog,
        .families = ingest_families(sources->ingest),
        .query_memory = sources->query_memory,
        .apdex_ns = config->apdex_ns,
        .query_timeout_ns = config->query_timeout_ns,
        .disk_min_free_bytes = config->disk_min_free_bytes,
        .refusals_at = refusal_count_at,
        .rows_kept_from_ns = rows_kept_from_ns,
        .context = sources,
    };
    bool ok = buffer_ok(&url, err) && alerts_open(&options, clock_wall_ns(), out, err) && alerts_start(*out, err);
    if (ok) snapshots_include(sources->snapshots, copy_alerts, *out);
    buffer_free(&url);
    return ok;
}
