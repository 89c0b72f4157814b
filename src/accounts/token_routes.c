/* The routes for a project's ingest tokens and a user's API tokens. A route's `detail` is the kind that it is for. */
#include "accounts/internal.h"
#include "accounts/members.h"
#include "accounts/routes.h"
#include "base/logger.h"
#include "base/units.h"

#define LIFETIME_MAX_YEARS 100

static const credential_kind ingest_kind = CREDENTIAL_INGEST, api_kind = CREDENTIAL_API;

static credential_kind kind_of(const route_call *call) { return *(const credential_kind *)call->route->detail; }

/* Listing */

/* An admin sees every API token. A token that was made to do less than its user must not reach those that do more. */
static bool is_visible(const route_call *call, const credential *token) {
    const caller *who = &call->caller;
    if (token->kind != kind_of(call)) return false;
    if (token->kind == CREDENTIAL_INGEST) return token->project == call->project.id;
    if (who->role == ACCESS_ADMIN) return true;
    bool is_own = who->user_id[0] && strcmp(token->user_id, who->user_id) == 0;
    return is_own && (who->proof != PROOF_TOKEN || access_allows(who->role, token->role));
}

/* Appends the stored and the declared tokens, including those that the caller may not see. */
static bool list_all(route_call *call, buffer *all, error *err) {
    const accounts *a = call->state;
    return credentials_list(call->catalog, kind_of(call), all, err) && declarations_list_tokens(a->declared, all, err);
}

/* `secret` may be NULL. */
static void put_token(route_call *call, const credential *token, const char *secret) {
    json_writer *w = &call->json;
    jw_object(w);
    jw_text(jw_key(w, "id"), token->id);
    jw_text(jw_key(w, "name"), token->name);
    if (secret) jw_text(jw_key(w, "token"), secret);
    if (token->kind == CREDENTIAL_API) {
        user owner;
        error ignored;
        bool owned = users_find(call->state, slice_of(token->user_id), &owner, &ignored);
        jw_text(jw_key(w, "role"), role_name(owned ? role_lesser(token->role, owner.role) : token->role));
        if (owned) jw_text(jw_key(w, "user"), owner.email);
    }
    jw_time_or_null(jw_key(w, "created"), token->created_ns);
    jw_time_or_null(jw_key(w, "expires"), token->expires_ns);
    if (token->expires_ns <= call->now_ns) jw_bool(jw_key(w, "expired"), true);
    jw_bool(jw_key(w, "declared"), token->declared);
    jw_object_end(w);
}

static bool list_tokens(route_call *call, error *err) {
    buffer all = {.account = call->memory};
    bool ok = list_all(call, &all, err);
    jw_object(&call->json);
    jw_array(jw_key(&call->json, "tokens"));
    for (size_t i = 0; i < BUFFER_COUNT(&all, credential); i++) {
        const credential *token = &BUFFER_ITEMS(&all, credential)[i];
        if (is_visible(call, token)) put_token(call, token, NULL);
    }
    jw_array_end(&call->json);
    jw_object_end(&call->json);
    buffer_free(&all);
    return ok;
}

/* Making */

static bool read_expiry(const json_t *body, credential *token, error *err) {
    int64_t lifetime_ns;
    if (!member_is_given(body, "expires_in")) return true;
    if (!units_parse_duration(member_text(body, "expires_in"), &lifetime_ns, err) || lifetime_ns == 0 ||
        lifetime_ns > DAY_NS * 366 * LIFETIME_MAX_YEARS)
        return error_fail(err, ERR_INVALID, "expires_in: must be a time such as \"90d\", up to %d years, or null",
                          LIFETIME_MAX_YEARS);
    token->expires_ns = token->created_ns + lifetime_ns;
    return true;
}

/* An API token that makes another cannot give it more than it has itself. */
static bool read_rights(route_call *call, const json_t *body, credential *token, error *err) {
    const caller *who = &call->caller;
    token->role = who->role;
    if (member_is_given(body, "role") && !member_role(body, "role", &token->role, err)) return false;
    if (!access_allows(who->role, token->role))
        return route_fail(call, err, 403, "role: yours is only %s", role_name(who->role));
    if (!who->user_id[0]) return route_fail(call, err, 409, "an API token belongs to a user; log in as one");
    memcpy(token->user_id, who->user_id, sizeof who->user_id);
    token->expires_ns = MIN(token->expires_ns, who->expires_ns);
    return true;
}

static bool add_token(route_call *call, error *err) {
    credential token = {
        .kind = kind_of(call), .project = call->project.id, .created_ns = call->now_ns, .expires_ns = NEVER_NS};
    bool is_api = token.kind == CREDENTIAL_API;
    char secret[SECRET_MAX_BYTES];
    json_t *body;
    if (!route_body_json(call, &body, err) ||
        !members_check_known(body, is_api ? "name, role, expires_in" : "name, expires_in", err) ||
        !member_copy(body, "name", token.name, sizeof token.name, err) || !read_expiry(body, &token, err))
        return false;
    if (is_api) {
        if (!read_rights(call, body, &token, err)) return false;
    }
    if (!credentials_issue(call->catalog, &token, secret, err)) return false;
    log_info("%s made the %s token %s", caller_name(call), is_api ? "API" : "ingest", token.id);
    call->status = 201;
    put_token(call, &token, secret);
    return true;
}

/* Revoking */

static bool revoke_among(route_call *call, const credential *all, size_t count, error *err) {
    accounts *a = call->state;
    for (size_t i = 0; i < count; i++) {
        if (!is_visible(call, &all[i]) || !slice_equal(slice_of(all[i].id), call->args[0])) continue;
        if (all[i].declared)
            return route_fail(call, err, 409, "the server's settings name this token; take it out of them and restart");
        if (!credentials_revoke(call->catalog, &all[i], err)) return false;
        token_cache_invalidate(a->ingest_tokens);
        log_info("%s revoked the token %s", caller_name(call), all[i].id);
        error unkept; /* The token is revoked all the same. */
        if (!credentials_remember_revoked(call->catalog, &all[i], call->now_ns, &unkept))
            log_warn("refusals of the token %s will not name it: %s", all[i].id, unkept.message);
        call->status = 204;
        return true;
    }
    return error_fail(err, ERR_NOT_FOUND, "there is no such token");
}

static bool revoke_token(route_call *call, error *err) {
    buffer all = {.account = call->memory};
    bool ok = list_all(call, &all, err) &&
              revoke_among(call, BUFFER_ITEMS(&all, credential), BUFFER_COUNT(&all, credential), err);
    buffer_free(&all);
    return ok;
}

static const route routes[] = {
    {"GET", API_PREFIX "ingest-tokens", ACCESS_ADMIN, SCOPE_PROJECT, list_tokens, .detail = &ingest_kind},
    {"POST", API_PREFIX "ingest-tokens", ACCESS_ADMIN, SCOPE_PROJECT, add_token,
     .max_body_bytes = ACCOUNTS_BODY_MAX_BYTES, .detail = &ingest_kind},
    {"DELETE", API_PREFIX "ingest-tokens/{id}", ACCESS_ADMIN, SCOPE_PROJECT, revoke_token, .detail = &ingest_kind},
    {"GET", API_PREFIX "api-tokens", ACCESS_VIEWER, SCOPE_CALLER, list_tokens, .detail = &api_kind},
    {"POST", API_PREFIX "api-tokens", ACCESS_VIEWER, SCOPE_CALLER, add_token, .max_body_bytes = ACCOUNTS_BODY_MAX_BYTES,
     .detail = &api_kind},
    {"DELETE", API_PREFIX "api-tokens/{id}", ACCESS_VIEWER, SCOPE_CALLER, revoke_token, .detail = &api_kind},
};

const route_table token_routes = {routes, COUNT(routes)};
