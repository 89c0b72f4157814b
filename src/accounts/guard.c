#include "accounts/guard.h"

#include "accounts/identity.h"
#include "accounts/members.h"
#include "accounts/origin.h"

#include "base/utf8.h"
#include "http/address.h"

#define SHOWN(text) SLICE_ARGS(utf8_truncate(text, 80))
#define PROJECT_HEADER "Pintail-Project"
#define HOW_TO_OPEN "make an admin (see `pintail user --help`), or start the server with --no-auth"

/* Each proxy adds its own client to the end of X-Forwarded-For, or adds a further header. So the client is the last
 * address that is no trusted proxy's: what comes before it, the client may have made up. */
void guard_find_client(const accounts *a, http_request *request) {
    const networks *trusted = &a->config.settings.trusted_proxies;
    ip_address hop;
    if (trusted->count == 0 || !ip_address_parse(slice_of(request->peer), &hop) || !networks_contain(trusted, &hop))
        return;
    request->via_trusted_proxy = true;
    const ip_address proxy = hop;
    ip_address client = proxy;
    size_t position = 0, hops = 0;
    for (slice name, list; http_next_header(request, &position, &name, &list);) {
        if (!slice_equal_nocase(name, SLICE("x-forwarded-for"))) continue;
        for (slice item; slice_next(&list, ',', &item); hops++) {
            if (!ip_address_parse(slice_trim(item), &hop)) {
                client = proxy;
            } else if (hops == 0 || !networks_contain(trusted, &hop)) {
                client = hop;
            }
        }
    }
    ip_address_format(request->peer, &client);
}

bool guard_is_https(const accounts *a, const http_request *request) {
    if (request->secure) return true;
    if (a->config.public_url) return slice_starts_with(slice_of(a->config.public_url), SLICE("https:"));
    slice rest = http_header(request, "x-forwarded-proto"), first;
    return request->via_trusted_proxy && slice_next(&rest, ',', &first) &&
           slice_equal_nocase(slice_trim(first), SLICE("https"));
}

/* With no admin */

static bool is_forwarding_header(slice name) {
    static const slice names[] = {SLICE_INIT("forwarded"), SLICE_INIT("via"), SLICE_INIT("x-real-ip"),
                                  SLICE_INIT("cf-connecting-ip"), SLICE_INIT("true-client-ip")};
    for (size_t i = 0; i < COUNT(names); i++) {
        if (slice_equal_nocase(name, names[i])) return true;
    }
    return slice_equal_nocase(slice_head(name, strlen("x-forwarded-")), SLICE("x-forwarded-"));
}

/* A request without a Host is from no browser. */
static bool is_own_host(const accounts *a, slice host) {
    slice rest = host, name;
    return !slice_next(&rest, ':', &name) || http_host_is_loopback(host) ||
           (a->config.own_host && slice_equal_nocase(name, slice_of(a->config.own_host)));
}

/* Without an admin the server listens on loopback alone, but others can still reach it through a program on this
 * machine: through a proxy, or through a browser, by a page that calls 127.0.0.1 or has pointed its own name there. */
static bool check_local(const accounts *a, const http_request *request, bool origin_listed, error *err) {
    if (a->config.no_auth) return true;
    if (!is_own_host(a, request->host))
        return error_fail(err, ERR_INVALID,
                          "the Host '%.*s' is not a loopback name. With no login, only localhost, 127.0.0.1 and [::1] "
                          "are answered, so that no web page gets in by DNS rebinding; use one of those, " HOW_TO_OPEN,
                          SHOWN(request->host));
    size_t position = 0;
    for (slice name, text; http_next_header(request, &position, &name, &text);) {
        if (is_forwarding_header(name))
            return error_fail(
                err, ERR_INVALID,
                "the header %.*s shows that a proxy forwarded this request, and there is no login yet; " HOW_TO_OPEN,
                SHOWN(name));
        if (!origin_listed && slice_equal_nocase(name, SLICE("origin")) && !origin_is_loopback(text) &&
            !origin_is_host(text, request->host))
            return error_fail(err, ERR_INVALID,
                              "the Origin '%.*s' is not on this machine, and there is no login yet; " HOW_TO_OPEN,
                              SHOWN(text));
    }
    return true;
}

/* Routes */

/* A project that the user does not have gets the same answer as one that does not exist. */
static bool find_project(accounts *a, const user *u, slice name, project *out, error *err) {
    if (name.len == 0) name = SLICE(PROJECT_DEFAULT_NAME);
    if (projects_find(a->catalog, name, out) && user_has_project(u, out->id)) return true;
    return error_fail(err, ERR_NOT_FOUND, "there is none named '%.*s'%s", SHOWN(name),
                      u->all_projects ? "" : " among yours");
}

static bool check_access(accounts *a, const identity *who, route_call *call, error *err) {
    const route *r = call->route;
    if (r->access == ACCESS_PUBLIC) return true;
    if (who->caller.role == ACCESS_PUBLIC) return route_fail(call, err, who->status, "%s", who->cause.message);
    if (!access_allows(who->caller.role, r->access))
        return route_fail(call, err, 403, "this needs the role %s, and yours is %s", role_name(r->access),
                          role_name(who->caller.role));
    if (r->scope == SCOPE_SERVER && !who->user.all_projects)
        return route_fail(call, err, 403, "this is about all projects, and you have only some");
    if (r->scope != SCOPE_PROJECT) return true;
    slice name;
    if (!route_param(call, "project", &name, err)) return false;
    if (!find_project(a, &who->user, name, &call->project, err)) return error_wrap(err, "project");
    return true;
}

bool guard_route(accounts *a, route_call *call, error *err) {
    const http_request *request = call->request;
    /* This lets in the health check, for example, which a load balancer makes under any host name. */
    if (call->route->access == ACCESS_PUBLIC && !slice_starts_with(request->path, SLICE(API_PREFIX))) return true;
    if (call->route->for_followers && request->relay == RELAY_FOLLOWER) return true;

    identity who = {.caller = {.role = ACCESS_ADMIN, .expires_ns = NEVER_NS}, .user.all_projects = true};
    if (accounts_have_admin(a)) {
        identity_of_request(a, request, &who);
    } else if (!check_local(a, request, false, err)) {
        call->status = 403;
        return false;
    }
    /* A browser adds no token by itself, but any page can make it send its cookies. */
    if (strcmp(call->route->method, "GET") != 0 && who.caller.proof != PROOF_TOKEN &&
        !origin_is_own(request, a->config.public_url))
        return route_fail(call, err, 403,
                          "a page at '%.*s' may not change anything here. If that is Pintail's own address, give it "
                          "as --public-url",
                          SHOWN(http_header(request, "origin")));
    call->caller = who.caller;
    return check_access(a, &who, call, err);
}

/* Exports */

static bool look_up_ingest_token(void *context, const secret_digest *digest, credential *out) {
    return identity_find_token(context, CREDENTIAL_INGEST, digest, out);
}

static bool find_ingest_token(accounts *a, const secret_digest *digest, project *out) {
    project_id id;
    return token_cache_find(a->ingest_tokens, digest, look_up_ingest_token, a, &id) &&
           projects_find_id(a->catalog, id, out);
}

static bool check_ingest_export(const project *of_token, slice name, error *err) {
    if (name.len == 0 || slice_equal(name, slice_of(of_token->name))) return true;
    /* The token's project sees this refusal, and must not learn another's name from it. */
    return error_fail(err, ERR_INVALID, "the token is not for the project that " PROJECT_HEADER " names");
}

static bool check_named_project(accounts *a, const user *u, slice name, project *out, error *err) {
    if (!find_project(a, u, name, out, err)) return error_wrap(err, PROJECT_HEADER);
    return true;
}

static bool check_api_export(accounts *a, const identity *who, slice name, project *out, error *err) {
    if (!access_allows(who->caller.role, ACCESS_EDITOR))
        return error_fail(err, ERR_INVALID, "a viewer's API token cannot send telemetry; use an ingest token");
    if (name.len == 0)
        return error_fail(
            err, ERR_INVALID,
            "this is an API token; use an ingest token, or name the project in the header " PROJECT_HEADER);
    return check_named_project(a, &who->user, name, out, err);
}

static export_verdict allowed_if(bool ok) { return ok ? EXPORT_ALLOWED : EXPORT_FORBIDDEN; }

export_verdict guard_export(accounts *a, const http_request *request, bool origin_listed, project *out, error *err) {
    static const user anyone = {.all_projects = true};
    bool is_open = !accounts_have_admin(a);
    if (is_open && !check_local(a, request, origin_listed, err)) return EXPORT_FORBIDDEN;

    slice secret = identity_bearer(request), name = http_header(request, PROJECT_HEADER);
    secret_digest digest = {0};
    if (secret.len) {
        identity who;
        digest = secret_digest_of(secret);
        if (find_ingest_token(a, &digest, out)) return allowed_if(check_ingest_export(out, name, err));
        if (identity_of_api_token(a, &digest, &who)) return allowed_if(check_api_export(a, &who, name, out, err));
    }
    /* A sender may still have another backend's token. But with one of ours, it does not mean the default project. */
    if (is_open && !slice_starts_with(secret, SLICE(SECRET_PREFIX)))
        return allowed_if(check_named_project(a, &anyone, name, out, err));
    error_set(err, ERR_INVALID, "%s",
              secret.len ? identity_explain_token(a, &digest)
                         : "this needs an ingest token, in the header 'Authorization: Bearer TOKEN'; for an SDK, set "
                           "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20TOKEN");
    return EXPORT_UNAUTHENTICATED;
}

bool guard_trace_export(accounts *a, const http_request *request, credential *token, project *meant) {
    slice secret = identity_bearer(request);
    if (secret.len == 0) return false;
    secret_digest digest = secret_digest_of(secret);
    if (identity_token_state(a, &digest, token) == TOKEN_UNKNOWN) return false;
    if (token->kind == CREDENTIAL_INGEST) return projects_find_id(a->catalog, token->project, meant);

    error ignored;
    user owner = {.all_projects = true}; /* A declared token has no user. */
    if (!token->declared) {
        if (!users_find(a, slice_of(token->user_id), &owner, &ignored)) return false;
    }
    slice name = http_header(request, PROJECT_HEADER);
    return name.len && find_project(a, &owner, name, meant, &ignored);
}
