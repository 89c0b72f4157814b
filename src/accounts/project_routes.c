/* The routes that list, create, change and delete projects. */
#include "accounts/internal.h"
#include "accounts/members.h"
#include "accounts/routes.h"
#include "api/revision.h"
#include "base/logger.h"

static bool is_declared(const accounts *a, project_id id) { return declarations_have_project(a->declared, id); }

static void write_retention(const void *p, json_writer *w) {
    json_t *retention = project_retention_json(p);
    jw_value(jw_key(w, "retention"), retention);
    json_decref(retention);
}

static const revision_kind project_revision = {.noun = "project", .write = write_retention};

static void put_project(route_call *call, const project *p) {
    json_writer *w = &call->json;
    jw_object(w);
    jw_count(jw_key(w, "id"), p->id);
    jw_text(jw_key(w, "name"), p->name);
    write_retention(p, w);
    jw_bool(jw_key(w, "declared"), is_declared(call->state, p->id));
    revision_put(call, &project_revision, p);
    jw_object_end(w);
}

bool project_routes_put_list(route_call *call, const caller *who, error *err) {
    user u = {.all_projects = who->role != ACCESS_PUBLIC};
    if (who->user_id[0]) {
        if (!users_find(call->state, slice_of(who->user_id), &u, err)) return false;
    }
    buffer all = {.account = call->memory};
    bool ok = projects_list(call->catalog, &all, err);
    jw_array(&call->json);
    for (size_t i = 0; i < BUFFER_COUNT(&all, project); i++) {
        const project *p = &BUFFER_ITEMS(&all, project)[i];
        if (user_has_project(&u, p->id)) put_project(call, p);
    }
    jw_array_end(&call->json);
    buffer_free(&all);
    return ok;
}

static bool list_projects(route_call *call, error *err) {
    jw_object(&call->json);
    jw_key(&call->json, "projects");
    if (!project_routes_put_list(call, &call->caller, err)) return false;
    jw_object_end(&call->json);
    return true;
}

static bool add_project(route_call *call, error *err) {
    json_t *body;
    project p = {0};
    if (!route_body_json(call, &body, err) || !members_check_known(body, "name, retention", err)) return false;
    if (!project_set_name(&p, member_text(body, "name"), err)) return error_wrap(err, "name");
    if (!project_read_retention(&p, json_object_get(body, "retention"), err)) return false;
    if (!done_or_conflict(call, projects_create(call->catalog, &p, err), err)) return false;
    log_info("%s made the project %s", caller_name(call), p.name);
    call->status = 201;
    put_project(call, &p);
    return true;
}

static bool find_named(route_call *call, project *p, error *err) {
    if (projects_find(call->catalog, call->args[0], p)) return true;
    return error_fail(err, ERR_NOT_FOUND, "there is no project named '%.*s'",
                      SLICE_ARGS(slice_head(call->args[0], 80)));
}

static bool change_project(route_call *call, error *err) {
    json_t *body;
    project p;
    if (!route_body_json(call, &body, err) || !members_check_known(body, "retention", err)) return false;
    catalog_lock(call->catalog);
    bool ok = find_named(call, &p, err) && revision_check(call, &project_revision, &p, err) &&
              project_read_retention(&p, json_object_get(body, "retention"), err) &&
              projects_update(call->catalog, &p, err);
    catalog_unlock(call->catalog);
    if (!ok) return false;
    log_info("%s changed the retention of the project %s", caller_name(call), p.name);
    put_project(call, &p);
    return true;
}

static bool remove_named(route_call *call, project *p, error *err) {
    if (!find_named(call, p, err) || !revision_check(call, &project_revision, p, err)) return false;
    if (p->id != PROJECT_DEFAULT && is_declared(call->state, p->id))
        return route_fail(call, err, 409, "the server's settings name the project %s; take it out of them first",
                          p->name);
    return done_or_conflict(call, projects_delete(call->catalog, p->id, err), err);
}

static bool delete_project(route_call *call, error *err) {
    project p;
    catalog_lock(call->catalog);
    bool ok = remove_named(call, &p, err);
    catalog_unlock(call->catalog);
    if (!ok) return false;
    log_info("%s deleted the project %s", caller_name(call), p.name);
    call->status = 204;
    /* Its tokens stopped working with the project, so this only tidies up. */
    return credentials_revoke_alike(call->catalog, &(credential){.kind = CREDENTIAL_INGEST, .project = p.id}, err);
}

static const route routes[] = {
    {"GET", API_PREFIX "projects", ACCESS_VIEWER, SCOPE_CALLER, list_projects},
    {"POST", API_PREFIX "projects", ACCESS_ADMIN, SCOPE_SERVER, add_project, .max_body_bytes = ACCOUNTS_BODY_MAX_BYTES},
    {"PATCH", API_PREFIX "projects/{name}", ACCESS_ADMIN, SCOPE_SERVER, change_project,
     .max_body_bytes = ACCOUNTS_BODY_MAX_BYTES},
    {"DELETE", API_PREFIX "projects/{name}", ACCESS_ADMIN, SCOPE_SERVER, delete_project},
};

const route_table project_routes = {routes, COUNT(routes)};
