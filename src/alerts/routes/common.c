#include "alerts/routes/common.h"

bool routes_read(route_call *call, error *err) {
    const alerts *a = call->state;
    alert_settings *settings = alert_store_retain_settings(a->store);
    bool ok = ((const settings_route *)call->route->detail)->answer(call, settings, err);
    settings_release(settings);
    return ok;
}

bool routes_change(route_call *call, error *err) {
    catalog_lock(call->catalog);
    bool ok = routes_read(call, err);
    if (ok) {
        /* If this fails, the next change will try again. */
        settings_remove_old_silences(call->catalog, call->now_ns, &(error){0});
        ok = alerts_reload(call->state, call->now_ns, err);
    }
    catalog_unlock(call->catalog);
    return ok;
}

static bool is_own(const route_call *call, slice project_name) {
    return slice_equal(project_name, slice_of(call->project.name));
}

bool routes_show(const route_call *call, slice project_name) {
    if (project_name.len == 0) return routes_by_admin(call);
    return is_own(call, project_name) || slice_equal(project_name, SLICE(RULE_ALL_PROJECTS));
}

/* The config file may name a project that is not there, and an admin should hear of it. */
bool routes_show_rule(const route_call *call, const alert_rule *rule) {
    return routes_show(call, rule->project) ||
           (routes_by_admin(call) && !projects_find(call->catalog, rule->project, &(project){0}));
}

bool routes_find_rule(route_call *call, const alert_settings *s, slice id, const alert_rule **rule, error *err) {
    *rule = settings_rule(s, id);
    if (*rule && routes_show_rule(call, *rule)) return true;
    return error_fail(err, ERR_NOT_FOUND, "there is no such rule");
}

bool routes_may_change(route_call *call, slice project_name, error *err) {
    if (is_own(call, project_name)) return true;
    if (project_name.len && !slice_equal(project_name, SLICE(RULE_ALL_PROJECTS)))
        return error_fail(err, ERR_INVALID,
                          "project: must be " RULE_ALL_PROJECTS ", or that of the parameter `project`");
    if (routes_by_admin(call)) return true;
    return route_fail(call, err, 403, "only an admin may change what concerns all projects, or the server");
}

bool routes_refuse_configured(route_call *call, bool from_config, error *err) {
    if (!from_config) return true;
    return route_fail(call, err, 409, "it is set in the config file, and can only be changed there");
}

bool routes_default_project(route_call *call, json_t *body, error *err) {
    const json_t *given = json_object_get(body, "project");
    if (given && !json_is_null(given)) return true;
    if (json_object_set_new(body, "project", json_string(call->project.name)) != 0) return error_no_memory(err);
    return true;
}

bool routes_remove(route_call *call, const char *collection, error *err) {
    if (!catalog_remove(catalog_server_wide(call->catalog, collection), call->args[0], err)) return false;
    call->status = 204;
    return true;
}
