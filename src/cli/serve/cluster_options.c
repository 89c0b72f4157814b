#include "cli/serve/cluster_options.h"

#include "accounts/declarations.h"
#include "accounts/origin.h"

bool option_cluster_secret(slice text, void *field, error *err) {
    return declarations_check_secret(text, err) && option_text(text, field, err);
}

bool cluster_options_resolve(server_config *config, arena *memory, error *err) {
    if (!config->primary_url && !config->cluster_secret) return true;
    if (!config->engine->shared)
        return error_fail(err, ERR_INVALID,
                          "%s needs an engine that servers can share, and %s keeps its data in one server's folder; "
                          "use --engine clickhouse",
                          config->primary_url ? "--primary" : "--cluster-secret", config->engine->name);
    if (!config->primary_url) return true;
    if (!config->cluster_secret)
        return error_fail(err, ERR_INVALID, "--primary needs PINTAIL_CLUSTER_SECRET, the same as the primary has");

    char *url = arena_alloc(memory, PUBLIC_URL_MAX_BYTES);
    if (!url) return error_no_memory(err);
    if (!origin_parse_public_url(slice_of(config->primary_url), url, err))
        return error_fail(err, ERR_INVALID, "--primary: must be a server's address, such as http://10.0.0.1:4318");
    config->primary_url = url;
    return true;
}
