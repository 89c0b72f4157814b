/* common.h: what the tables of routes share. Nothing outside this folder includes it.
 *
 * A rule, a silence or a notice of one project is for those who have that project. One that concerns all projects, or
 * the server, is shown with each project, and only an admin may change it. */
#pragma once

#include "alerts/routes/routes.h"
#include "alerts/runtime/runtime.h"

#define ALERTS_PREFIX API_PREFIX "alerts"
#define BODY_MAX_BYTES (32 * KIB)

/* The `detail` of a route that works on the settings. */
typedef struct {
    bool (*answer)(route_call *call, const alert_settings *settings, error *err);
} settings_route;

/* A route's function that calls its settings_route with the settings in force. */
bool routes_read(route_call *call, error *err);
/* Does the same with the catalog locked, and then puts the change that was made in force. */
bool routes_change(route_call *call, error *err);

/* These fill in the rest of a route. */
#define READS(function) .answer = routes_read, .detail = (&(const settings_route){function})
#define CHANGES(function) .answer = routes_change, .detail = (&(const settings_route){function})

static inline bool routes_by_admin(const route_call *call) { return call->caller.role == ACCESS_ADMIN; }
/* Whether the caller may see something with this `project`, which is empty for the server. */
bool routes_show(const route_call *call, slice project_name);
bool routes_show_rule(const route_call *call, const alert_rule *rule);
/* Fails with ERR_NOT_FOUND unless there is such a rule and the caller may see it. */
bool routes_find_rule(route_call *call, const alert_settings *s, slice id, const alert_rule **rule, error *err);
/* Fails unless the caller may change something with this `project`. */
bool routes_may_change(route_call *call, slice project_name, error *err);
/* Fails with 409 if `from_config` is set, since the API cannot change the config file. */
bool routes_refuse_configured(route_call *call, bool from_config, error *err);

/* Returns the strict reader for a request's body. */
static inline mapping_reader routes_body_reader(route_call *call) {
    return (mapping_reader){.memory = &call->scratch, .now_ns = call->now_ns, .strict = true};
}
/* Gives a body the call's project, unless it names one. */
bool routes_default_project(route_call *call, json_t *body, error *err);
/* Removes the document that the path names, and answers 204. */
bool routes_remove(route_call *call, const char *collection, error *err);
/* Sends a test notice to the channels, waits for them all, and writes the reply. */
void routes_send_test(route_call *call, const notice *n, const alert_channel *const *channels, size_t count);
