/* The routes by which admins see and change users. */
#include "accounts/internal.h"
#include "accounts/members.h"
#include "accounts/routes.h"
#include "api/revision.h"
#include "base/logger.h"

/* Writes what a revision covers. That leaves out the password, which a change touches only if it gives one. */
static void write_rights(const void *thing, json_writer *w) {
    const user *u = thing;
    jw_text(jw_key(w, "role"), role_name(u->role));
    if (u->all_projects) return;
    jw_array(jw_key(w, "projects"));
    for (size_t i = 0; i < u->project_count; i++) jw_count(w, u->projects[i]);
    jw_array_end(w);
}

static const revision_kind user_revision = {.noun = "user", .write = write_rights};

static void put_user(route_call *call, const user *u) {
    json_writer *w = &call->json;
    jw_object(w);
    jw_text(jw_key(w, "id"), u->id);
    jw_text(jw_key(w, "email"), u->email);
    jw_text(jw_key(w, "role"), role_name(u->role));
    if (u->all_projects) {
        jw_null(jw_key(w, "projects"));
    } else {
        jw_array(jw_key(w, "projects"));
        for (size_t i = 0; i < u->project_count; i++) {
            project p;
            if (projects_find_id(call->catalog, u->projects[i], &p)) jw_text(w, p.name);
        }
        jw_array_end(w);
    }
    jw_bool(jw_key(w, "has_password"), u->password.text[0]);
    jw_time_or_null(jw_key(w, "created"), u->created_ns);
    revision_put(call, &user_revision, u);
    jw_object_end(w);
}

static bool list_users(route_call *call, error *err) {
    buffer all = {.account = call->memory};
    bool ok = users_list(call->state, &all, err);
    jw_object(&call->json);
    jw_array(jw_key(&call->json, "users"));
    for (size_t i = 0; i < BUFFER_COUNT(&all, user); i++) put_user(call, &BUFFER_ITEMS(&all, user)[i]);
    jw_array_end(&call->json);
    jw_object_end(&call->json);
    buffer_free(&all);
    return ok;
}

/* Reading a body */

static bool read_projects(catalog *c, const json_t *names, user *u, error *err) {
    u->all_projects = json_is_null(names);
    u->project_count = 0;
    if (u->all_projects) return true;
    if (!json_is_array(names) || json_array_size(names) > USER_PROJECTS_MAX)
        return error_fail(err, ERR_INVALID, "must be a list of at most %d names, or null for all", USER_PROJECTS_MAX);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        project p;
        if (!name) return error_fail(err, ERR_INVALID, "each must be a name");
        if (!projects_find(c, slice_of(name), &p))
            return error_fail(err, ERR_INVALID, "there is none named '%.80s'", name);
        if (!user_has_project(u, p.id)) u->projects[u->project_count++] = p.id;
    }
    return true;
}

/* What the body leaves out stays as it is. */
static bool read_rights(route_call *call, const json_t *body, user *u, error *err) {
    const json_t *names = json_object_get(body, "projects");
    if (json_object_get(body, "role") && !member_role(body, "role", &u->role, err)) return false;
    if (u->role == ACCESS_ADMIN && json_is_array(names))
        return error_fail(err, ERR_INVALID, "projects: an admin has them all, so this must be null");
    if (!names) return true;
    if (!read_projects(call->catalog, names, u, err)) return error_wrap(err, "projects");
    return true;
}

/* A user may have no password if a proxy logs users in. */
static bool read_password(accounts *a, const json_t *body, password_hash *hash, error *err) {
    *hash = (password_hash){0};
    slice password;
    if (!member_is_given(body, "password") && a->config.settings.proxy_user_header) return true;
    if (!member_string(body, "password", &password, err)) return false;
    if (!password_validate(password, err)) return error_wrap(err, "password");
    return passwords_hash(&a->passwords, password, hash, err);
}

/* Changes */

static bool add_user(route_call *call, error *err) {
    accounts *a = call->state;
    json_t *body;
    user u = {.all_projects = true};
    if (!route_body_json(call, &body, err) || !members_check_known(body, "email, password, role, projects", err))
        return false;
    if (!user_set_email(&u, member_text(body, "email"), err)) return error_wrap(err, "email");
    if (!member_role(body, "role", &u.role, err) || !read_rights(call, body, &u, err) ||
        !read_password(a, body, &u.password, err))
        return false;
    catalog_lock(a->catalog);
    bool ok;
    if (call->caller.proof == PROOF_NONE && accounts_have_admin(a)) {
        ok = route_fail(call, err, 401, "someone has just made the first admin; log in");
    } else {
        ok = done_or_conflict(call, users_add(a, &u, err), err);
    }
    catalog_unlock(a->catalog);
    if (!ok) return false;
    log_info("%s added the %s %s", caller_name(call), role_name(u.role), u.email);
    call->status = 201;
    put_user(call, &u);
    return true;
}

static bool change_user(route_call *call, error *err) {
    accounts *a = call->state;
    json_t *body;
    user u;
    password_hash hash;
    if (!route_body_json(call, &body, err) || !members_check_known(body, "password, role, projects", err)) return false;
    bool sets_password = json_object_get(body, "password");
    if (sets_password && !read_password(a, body, &hash, err)) return false;

    catalog_lock(a->catalog);
    bool ok = users_find(a, call->args[0], &u, err) && revision_check(call, &user_revision, &u, err) &&
              read_rights(call, body, &u, err);
    if (sets_password) u.password = hash;
    ok = ok && done_or_conflict(call, users_change(a, &u, call->caller.login_id, err), err);
    catalog_unlock(a->catalog);
    if (!ok) return false;
    log_info("%s changed the %s %s%s", caller_name(call), role_name(u.role), u.email,
             sets_password ? ", and their password" : "");
    put_user(call, &u);
    return true;
}

static bool remove_user(route_call *call, error *err) {
    accounts *a = call->state;
    user u;
    catalog_lock(a->catalog);
    bool ok = users_find(a, call->args[0], &u, err) && revision_check(call, &user_revision, &u, err) &&
              done_or_conflict(call, users_remove(a, &u, err), err);
    catalog_unlock(a->catalog);
    if (!ok) return false;
    log_info("%s removed the %s %s", caller_name(call), role_name(u.role), u.email);
    call->status = 204;
    return true;
}

static const route routes[] = {
    {"GET", API_PREFIX "users", ACCESS_ADMIN, SCOPE_SERVER, list_users},
    {"POST", API_PREFIX "users", ACCESS_ADMIN, SCOPE_SERVER, add_user, .max_body_bytes = ACCOUNTS_BODY_MAX_BYTES},
    {"PATCH", API_PREFIX "users/{id}", ACCESS_ADMIN, SCOPE_SERVER, change_user,
     .max_body_bytes = ACCOUNTS_BODY_MAX_BYTES},
    {"DELETE", API_PREFIX "users/{id}", ACCESS_ADMIN, SCOPE_SERVER, remove_user},
};

const route_table user_routes = {routes, COUNT(routes)};
