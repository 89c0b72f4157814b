/* guard.h: decides whether a request may do what it asks, from its head alone. These functions run on the event loop.
 */
#pragma once

#include "accounts/accounts.h"
#include "accounts/credentials.h"

/* When a follower forwards a request, this header names the user whom the follower's proxy has logged in. */
#define GUARD_USER_HEADER "Pintail-User"

/* If the request comes from a trusted proxy, sets its `via_trusted_proxy`, and makes its `peer` the client's address.
 */
void guard_find_client(const accounts *a, http_request *request);

/* Whether the client used TLS, to this server or to a proxy. Any thread may call this. */
bool guard_is_https(const accounts *a, const http_request *request);

/* Sets the call's caller and project. If the caller may not use the route, it fails as a route does. */
bool guard_route(accounts *a, route_call *call, error *err);

typedef enum { EXPORT_ALLOWED, EXPORT_UNAUTHENTICATED, EXPORT_FORBIDDEN } export_verdict;

/* Finds the project that an OTLP export writes to, or says why it may not. Set `origin_listed` if the request is from a
 * page that may send telemetry though it is not on this machine. A cookie counts for nothing here. */
export_verdict guard_export(accounts *a, const http_request *request, bool origin_listed, project *out, error *err);

/* Finds out who sent an export that was refused: gives its token, even one that has expired or was revoked, and the
 * project that it was meant for. Returns false if the token is unknown, or is an API token whose user lacks the project
 * that the request names. */
bool guard_trace_export(accounts *a, const http_request *request, credential *token, project *meant);
