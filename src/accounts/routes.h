/* routes.h: the routes for logging in, and for users, projects and tokens. Their state is the accounts. */
#pragma once

#include "api/route.h"

#define ACCOUNTS_BODY_MAX_BYTES (32 * KIB)

extern const route_table session_routes, user_routes, project_routes, token_routes;

/* Returns the caller's email address, or else their IP address, for the server's log. */
static inline const char *caller_name(const route_call *call) {
    return call->caller.email[0] ? call->caller.email : call->request->peer;
}

/* Returns `done`, the result of a change that is known to be well-formed. If the change was refused as invalid, it
 * conflicts with what is stored, and so the status becomes 409. */
static inline bool done_or_conflict(route_call *call, bool done, const error *err) {
    if (!done && err->kind == ERR_INVALID) call->status = 409;
    return done;
}

/* Writes the array of the projects that `who` has. */
bool project_routes_put_list(route_call *call, const caller *who, error *err);
