#include "cli/serve/account_options.h"

#include "accounts/declarations.h"
#include "accounts/origin.h"
#include "accounts/users.h"

bool option_email(slice text, void *field, error *err) {
    return user_set_email(&(user){0}, text, err) && option_text(text, field, err);
}

bool option_password(slice text, void *field, error *err) {
    return password_validate(text, err) && option_text(text, field, err);
}

bool option_projects(slice text, void *field, error *err) {
    return declarations_check_projects(text, err) && option_text(text, field, err);
}

bool option_ingest_tokens(slice text, void *field, error *err) {
    return declarations_check_ingest_tokens(text, err) && option_text(text, field, err);
}

bool option_api_tokens(slice text, void *field, error *err) {
    return declarations_check_api_tokens(text, err) && option_text(text, field, err);
}

bool option_networks(slice text, void *field, error *err) { return networks_parse(text, field, err); }

bool option_header_name(slice text, void *field, error *err) {
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (!ascii_is_alphanumeric(c) && c != '-' && c != '_')
            return error_fail(err, ERR_INVALID, "'%.80s' is not a header's name, such as X-Forwarded-Email", text.ptr);
    }
    return option_text(text, field, err);
}

bool option_public_url(slice text, void *field, error *err) {
    char url[PUBLIC_URL_MAX_BYTES];
    return origin_parse_public_url(text, url, err) && option_text(text, field, err);
}

bool account_options_resolve_public_url(server_config *config, arena *memory, error *err) {
    if (!config->public_url) return true;
    char *url = arena_alloc(memory, PUBLIC_URL_MAX_BYTES + sizeof config->base_path);
    if (!url) return error_no_memory(err);
    if (!origin_parse_public_url(slice_of(config->public_url), url, err)) return false;
    config->public_url = url;
    char *path = strchrnul(url + strlen("https://"), '/');
    if (!config->base_path[0]) {
        if (!dashboard_parse_base_path(slice_of(path), config->base_path, err)) return error_wrap(err, "--public-url");
        return true;
    }
    if (!path[0]) memcpy(path, config->base_path, sizeof config->base_path);
    if (strcmp(path, config->base_path) == 0) return true;
    return error_fail(err, ERR_INVALID, "--public-url has the path %s, and --base-path is %s", path, config->base_path);
}
