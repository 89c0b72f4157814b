#include "accounts/identity.h"

#include "accounts/guard.h"
#include "accounts/members.h"

/* A browser sends a cookie for each path that has set one, and each costs a lookup. */
#define LOGIN_COOKIES_MAX 4

slice identity_bearer(const http_request *request) {
    slice rest = http_header(request, "authorization"), scheme;
    if (!slice_next(&rest, ' ', &scheme) || !slice_equal_nocase(scheme, SLICE("Bearer"))) return SLICE("");
    return slice_trim(rest);
}

bool identity_find_token(accounts *a, credential_kind kind, const secret_digest *digest, credential *out) {
    const credential *declared = declarations_find_token(a->declared, kind, digest);
    if (declared) {
        *out = *declared;
        return true;
    }
    error ignored; /* Damage would have stopped the start. */
    return credentials_find(a->catalog, kind, digest, out, &ignored) && out->expires_ns > clock_wall_ns();
}

token_state identity_token_state(accounts *a, const secret_digest *digest, credential *out) {
    static const credential_kind token_kinds[] = {CREDENTIAL_INGEST, CREDENTIAL_API};
    error ignored;
    for (size_t i = 0; i < COUNT(token_kinds); i++) {
        credential_kind kind = token_kinds[i];
        if (identity_find_token(a, kind, digest, out)) return TOKEN_VALID;
        if (credentials_find(a->catalog, kind, digest, out, &ignored)) return TOKEN_EXPIRED;
        if (credentials_find_revoked(a->catalog, kind, digest, out, &ignored)) return TOKEN_REVOKED;
    }
    return TOKEN_UNKNOWN;
}

const char *identity_explain_token(accounts *a, const secret_digest *digest) {
    credential token;
    switch (identity_token_state(a, digest, &token)) {
    case TOKEN_EXPIRED: return "the token has expired";
    case TOKEN_REVOKED: return "the token was revoked";
    default: return "the token is wrong, has expired or was revoked";
    }
}

static caller caller_of(const user *u, caller_proof proof) {
    caller who = {.role = u->role, .proof = proof, .expires_ns = NEVER_NS};
    memcpy(who.email, u->email, sizeof u->email);
    memcpy(who.user_id, u->id, sizeof u->id);
    return who;
}

caller identity_of_login(const user *u, const credential *login) {
    caller who = caller_of(u, PROOF_COOKIE);
    memcpy(who.login_id, login->digest.text, sizeof login->digest.text);
    return who;
}

static bool find_user(accounts *a, const char *id, user *out) {
    error ignored;
    return users_find(a, slice_of(id), out, &ignored);
}

bool identity_of_api_token(accounts *a, const secret_digest *digest, identity *out) {
    credential token;
    if (!identity_find_token(a, CREDENTIAL_API, digest, &token)) return false;
    if (token.declared) {
        out->user = (user){.role = token.role, .all_projects = true};
    } else if (!find_user(a, token.user_id, &out->user)) {
        return false;
    }
    out->caller = caller_of(&out->user, PROOF_TOKEN);
    out->caller.role = role_lesser(token.role, out->user.role);
    out->caller.expires_ns = token.expires_ns;
    return true;
}

static void identify_by_cookie(accounts *a, const http_request *request, identity *out) {
    size_t tried = 0;
    slice rest = http_header(request, "cookie");
    for (slice secret, name; tried < LOGIN_COOKIES_MAX && slice_next(&rest, ';', &secret);) {
        if (!slice_next(&secret, '=', &name) || !slice_equal(slice_trim(name), SLICE(LOGIN_COOKIE))) continue;
        tried++;
        credential login;
        secret_digest digest = secret_digest_of(slice_trim(secret));
        if (!identity_find_token(a, CREDENTIAL_LOGIN, &digest, &login) || !find_user(a, login.user_id, &out->user))
            continue;
        out->caller = identity_of_login(&out->user, &login);
        return;
    }
    error_set(&out->cause, ERR_INVALID, "%s",
              tried ? "the login has ended; log in again"
                    : "this needs a login, or an API token in the header 'Authorization: Bearer TOKEN'");
}

/* Returns whether the proxy named anyone. If it adds its header to a client's own, there are two, and neither is
 * believed. */
static bool identify_by_proxy(accounts *a, const http_request *request, identity *out) {
    const char *header = request->via_trusted_proxy ? a->config.settings.proxy_user_header : NULL;
    if (request->relay == RELAY_FORWARDED) header = GUARD_USER_HEADER;
    if (!header) return false;
    slice email = SLICE("");
    size_t count = 0, position = 0;
    for (slice name, text; http_next_header(request, &position, &name, &text);) {
        if (!slice_equal_nocase(name, slice_of(header))) continue;
        email = text;
        count++;
    }
    if (count <= 1 && email.len == 0) return false;

    user named;
    out->status = 403;
    if (count > 1 || !user_set_email(&named, email, &out->cause)) {
        error_set(&out->cause, ERR_INVALID, "the proxy's header %s must be one email address", header);
    } else if (find_user(a, named.id, &out->user)) {
        out->caller = caller_of(&out->user, PROOF_PROXY);
    } else {
        error_set(&out->cause, ERR_INVALID, "%s is not a user here; ask an admin to add this address", named.email);
    }
    return true;
}

void identity_of_request(accounts *a, const http_request *request, identity *out) {
    out->caller = (caller){.role = ACCESS_PUBLIC};
    out->status = 401;
    slice secret = identity_bearer(request);
    if (secret.len == 0) {
        if (!identify_by_proxy(a, request, out)) identify_by_cookie(a, request, out);
        return;
    }
    credential token;
    secret_digest digest = secret_digest_of(secret);
    if (identity_of_api_token(a, &digest, out)) return;
    if (identity_find_token(a, CREDENTIAL_INGEST, &digest, &token)) {
        out->status = 403;
        error_set(&out->cause, ERR_INVALID, "an ingest token only sends telemetry; this needs an API token");
    } else if (!identify_by_proxy(a, request, out)) { /* A proxy may pass on a token of its own. */
        error_set(&out->cause, ERR_INVALID, "%s", identity_explain_token(a, &digest));
    }
}
