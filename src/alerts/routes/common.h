/* common.h: what the three tables of routes share. Private to this folder.
 *
 * A rule, a silence or a notice of one project is for those who have that project. One that concerns all projects, or
 * the server, is shown with each, and only an admin may change it. */
#pragma once

#include "alerts/runtime/runtime.h"

#define ALERTS_PREFIX API_PREFIX "alerts"
#define BODY_MAX_BYTES (32 * KIB)

/* A route's `detail`, for routes_read and routes_change. */
typedef struct {
    bool (*answer)(route_call *call, const alert_settings *settings, error *err);
} settings_route;

/* Each is a route's function. The second keeps other changes out meanwhile, and then puts its own into effect. */
bool routes_read(route_call *call, error *err);
bool routes_change(route_call *call, error *err);
#define READS(function, body_bytes)                                                                                    \
    routes_read, body_bytes, &(const settings_route) { function }
#define CHANGES(function, body_bytes)                                                                                  \
    routes_change, body_bytes, &(const settings_route) { function }

static inline bool routes_by_admin(const route_call *call) { return call->caller.role == ACCESS_ADMIN; }
/* Whether the call may see what has this `project`, which is empty for the server. */
bool routes_show(const route_call *call, slice project_name);
/* Fails unless the call may change it. */
bool routes_may_change(route_call *call, slice project_name, error *err);
bool routes_refuse_configured(route_call *call, bool from_config, error *err);

#define BODY_READER(call) (&(mapping_reader){&(call)->scratch, (call)->now_ns, true})
/* Gives a body the call's project, unless it names one. */
bool routes_default_project(route_call *call, json_t *body, error *err);
/* Removes the record that the path names, and answers 204. */
bool routes_remove(route_call *call, const char *collection, error *err);
/* Sends a test, and writes the reply. */
void routes_send_test(route_call *call, const notice *n, const alert_channel *const *channels, size_t count);
