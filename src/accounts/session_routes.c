/* The routes that say who the caller is, log in and out, and change the caller's own password. */
#include <inttypes.h>

#include "accounts/guard.h"
#include "accounts/identity.h"
#include "accounts/members.h"
#include "accounts/routes.h"
#include "base/logger.h"

/* Anyone may send one, so it allows for an address and a password, both escaped, and no more. */
#define LOGIN_BODY_MAX_BYTES (4 * KIB)

static const char *mode_name(const accounts *a) {
    if (accounts_have_admin(a)) return "required";
    return a->config.no_auth ? "off" : "open";
}

/* `refusal` may be NULL. */
static bool put_session(route_call *call, const caller *who, const char *refusal, error *err) {
    static const char *const proofs[] = {[PROOF_COOKIE] = "password", [PROOF_TOKEN] = "token", [PROOF_PROXY] = "proxy"};
    json_writer *w = &call->json;
    jw_object(w);
    jw_text(jw_key(w, "auth"), mode_name(call->state));
    jw_key(w, "role");
    if (who->role == ACCESS_PUBLIC) {
        jw_null(w);
    } else {
        jw_text(w, role_name(who->role));
    }
    jw_key(w, "user");
    if (who->user_id[0]) {
        jw_object(w);
        jw_text(jw_key(w, "id"), who->user_id);
        jw_text(jw_key(w, "email"), who->email);
        jw_text(jw_key(w, "by"), proofs[who->proof]);
        jw_object_end(w);
    } else {
        jw_null(w);
    }
    if (refusal) jw_text(jw_key(w, "refusal"), refusal);
    jw_key(w, "projects");
    if (!project_routes_put_list(call, who, err)) return false;
    jw_object_end(w);
    return true;
}

static bool get_session(route_call *call, error *err) {
    /* Someone whom a proxy has logged in would not understand being asked for a password, unless told why. */
    identity again = {0};
    if (call->caller.role == ACCESS_PUBLIC) identity_of_request(call->state, call->request, &again);
    return put_session(call, &call->caller, again.status == 403 ? again.cause.message : NULL, err);
}

/* The cookie */

static void set_cookie(route_call *call, const char *secret, int64_t lifetime_ns) {
    const accounts *a = call->state;
    const char *path = a->config.base_path && a->config.base_path[0] ? a->config.base_path : "/";
    route_add_header(call, "Set-Cookie", LOGIN_COOKIE "=%s; Path=%s; Max-Age=%" PRId64 "; HttpOnly; SameSite=Lax%s",
                     secret, path, (lifetime_ns + SECOND_NS - 1) / SECOND_NS,
                     guard_is_https(a, call->request) ? "; Secure" : "");
}

/* Passwords */

/* `u` need only have an id. Fails with `status` and `message` if the password is wrong. */
static bool verify_password(route_call *call, const user *u, slice password, int status, const char *message,
                            error *err) {
    accounts *a = call->state;
    password_verdict outcome;
    if (!passwords_verify(&a->passwords, (attempt){u->id, call->request->peer}, password, &u->password, &outcome, err))
        return false;
    if (outcome.wait_ns) {
        route_add_header(call, "Retry-After", "%" PRId64, outcome.wait_ns / SECOND_NS + 1);
        return route_fail(call, err, 429, "too many wrong passwords; try again in %" PRId64 " min",
                          outcome.wait_ns / MINUTE_NS + 1);
    }
    if (outcome.right) return true;
    /* An address that is no user's may be a password in the wrong field. */
    log_warn("a wrong password for %s, from %s", u->role != ACCESS_PUBLIC ? u->email : "an unknown user",
             call->request->peer);
    return route_fail(call, err, status, "%s", message);
}

/* Reads the user again, and fails if their password has changed. Verifying it took a while, without the lock. */
static bool reload_if_unchanged(route_call *call, user *u, error *err) {
    assert(catalog_is_locked(call->catalog));
    password_hash verified = u->password;
    if (users_find(call->state, slice_of(u->id), u, err) && strcmp(u->password.text, verified.text) == 0) return true;
    return route_fail(call, err, 401, "the password has just been changed");
}

static bool log_in(route_call *call, error *err) {
    accounts *a = call->state;
    json_t *body;
    slice password;
    user named = {0}, u;
    if (!route_body_json(call, &body, err) || !members_check_known(body, "email, password", err)) return false;
    if (!user_set_email(&named, member_text(body, "email"), err)) return error_wrap(err, "email");
    if (!member_string(body, "password", &password, err)) return false;
    if (!users_find(a, slice_of(named.id), &u, err)) u = named;
    if (!verify_password(call, &u, password, 401, "the email address or the password is wrong", err)) return false;

    int64_t lifetime_ns = a->config.settings.login_lifetime_ns;
    credential login = {.kind = CREDENTIAL_LOGIN, .created_ns = call->now_ns, .expires_ns = call->now_ns + lifetime_ns};
    memcpy(login.user_id, u.id, sizeof u.id);
    char secret[SECRET_MAX_BYTES];
    catalog_lock(a->catalog);
    bool ok = reload_if_unchanged(call, &u, err) && credentials_issue(a->catalog, &login, secret, err);
    catalog_unlock(a->catalog);
    if (!ok) return false;

    log_info("%s logged in, from %s", u.email, call->request->peer);
    set_cookie(call, secret, lifetime_ns);
    caller who = identity_of_login(&u, &login);
    return put_session(call, &who, NULL, err);
}

static bool log_out(route_call *call, error *err) {
    credential login = {.kind = CREDENTIAL_LOGIN};
    memcpy(login.digest.text, call->caller.login_id, sizeof login.digest.text);
    if (login.digest.text[0]) {
        bool revoked = credentials_revoke(call->catalog, &login, err);
        if (!revoked && err->kind != ERR_NOT_FOUND) return false;
    }
    set_cookie(call, "", 0);
    call->status = 204;
    return true;
}

static bool change_password(route_call *call, error *err) {
    accounts *a = call->state;
    json_t *body;
    slice current, wanted;
    user u;
    password_hash hash;
    if (!route_body_json(call, &body, err) || !members_check_known(body, "current_password, password", err) ||
        !member_string(body, "current_password", &current, err) || !member_string(body, "password", &wanted, err))
        return false;
    if (!password_validate(wanted, err)) return error_wrap(err, "password");
    if (!call->caller.user_id[0]) return route_fail(call, err, 409, "only a user has a password");
    if (!users_find(a, slice_of(call->caller.user_id), &u, err) ||
        !verify_password(call, &u, current, 403, "current_password: this password is wrong", err) ||
        !passwords_hash(&a->passwords, wanted, &hash, err))
        return false;

    catalog_lock(a->catalog);
    bool ok = reload_if_unchanged(call, &u, err);
    u.password = hash;
    ok = ok && users_change(a, &u, call->caller.login_id, err);
    catalog_unlock(a->catalog);
    if (!ok) return false;
    log_info("%s changed their password", u.email);
    call->status = 204;
    return true;
}

static const route routes[] = {
    {"GET", API_PREFIX "session", ACCESS_PUBLIC, SCOPE_CALLER, get_session},
    {"POST", API_PREFIX "login", ACCESS_PUBLIC, SCOPE_CALLER, log_in, .max_body_bytes = LOGIN_BODY_MAX_BYTES},
    {"POST", API_PREFIX "logout", ACCESS_PUBLIC, SCOPE_CALLER, log_out},
    {"POST", API_PREFIX "password", ACCESS_VIEWER, SCOPE_CALLER, change_password,
     .max_body_bytes = ACCOUNTS_BODY_MAX_BYTES},
};

const route_table session_routes = {routes, COUNT(routes)};
