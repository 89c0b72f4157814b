#include "server/router.h"

#include <stdio.h>

#include "accounts/guard.h"
#include "http/reply.h"
#include "ingest/cors.h"
#include "ingest/otlp_grpc.h"
#include "ingest/otlp_http.h"
#include "ingest/remote_write.h"
#include "server/dashboard.h"

static void list_routes(http_request *request) {
    http_response response = reply_read_response(200, REPLY_TEXT);
    response.body =
        SLICE("Pintail " PINTAIL_VERSION "\n\n"
              "Send OTLP   POST /v1/traces, /v1/logs, /v1/metrics\n"
              "Read        GET /api/v1/services, endpoints, tasks, spans, traces/ID, issues, logs, metrics\n"
              "Chart       GET /api/v1/endpoints/chart, logs/chart, metrics/query?name=NAME\n"
              "Health      GET /health, /api/health/deep, /metrics\n");
    http_respond(request, &response);
}

/* An exporter with a wrong endpoint should hear that, wherever it lands. JSON may be meant for the API, though. */
static bool is_stray_export(const http_request *request, const route_match *match) {
    if (cors_is_preflight(request)) return !match->methods[0];
    if (!slice_equal(request->method, SLICE("POST"))) return false;
    otlp_format format;
    bool is_otlp = otlp_parse_content_type(http_header(request, "content-type"), &format, &(error){0});
    if (slice_starts_with(request->path, SLICE(API_PREFIX))) return is_otlp && format == OTLP_PROTOBUF;
    return is_otlp || !match->methods[0];
}

static void refuse_method(http_request *request, const char *methods) {
    http_field headers[REPLY_HEADERS_MAX + 1];
    size_t count = reply_usual_headers(405, headers);
    headers[count++] = (http_field){"Allow", methods};
    reply_failure(request, (http_response){.status = 405, .headers = headers, .header_count = count},
                  "%.*s takes %s, not %.*s", QUOTED_ARGS(request->path), methods, QUOTED_ARGS(request->method));
}

/* Answers a request that is not for a receiver. */
static void route_request(router *r, http_request *request) {
    route_match match = route_list_find(&r->states, request->method, request->path);
    if (match.route) {
        route_runner_start(r->runner, request, &match);
    } else if (is_stray_export(request, &match)) {
        otlp_http_wrong_path(r->ingest, request);
    } else if (match.methods[0]) {
        refuse_method(request, match.methods);
    } else if (slice_equal(request->path, SLICE("/api")) || slice_equal(request->path, SLICE("/api/"))) {
        list_routes(request);
    } else if (!dashboard_answer(r->config->base_path, request)) {
        reply_error(request, 404, "there is no route %.*s; GET /api lists them", QUOTED_ARGS(request->path));
    }
}

void router_resume(void *context, http_request *request) { route_request(context, request); }

static void refuse_grpc_on_http_port(router *r, http_request *request) {
    char other_way[64] = "start Pintail with --grpc-listen";
    if (server_has_grpc(r->config))
        snprintf(other_way, sizeof other_way, "send gRPC to port %u", r->config->grpc_listen.port);
    upload_refuse(r->ingest, request, &otlp_grpc_receiver, REFUSED_WRONG_PROTOCOL,
                  "this port takes OTLP/HTTP, not gRPC; set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, or %s",
                  other_way);
}

/* Returns whether it has answered the request. */
static bool refuse_if_not_encrypted(router *r, http_request *request) {
    if (request->secure || !server_has_tls(r->config)) return false;
    /* A browser or a health check that tries plain text first has lost no telemetry. */
    if (!slice_equal(request->method, SLICE("POST"))) {
        reply_error(request, 400, "this port takes only TLS; start the address with https://");
        return true;
    }
    upload_refuse(r->ingest, request, otlp_grpc_is_call(request) ? &otlp_grpc_receiver : &otlp_http_receiver,
                  REFUSED_WRONG_PROTOCOL,
                  "this port takes only TLS; start the address with https://, and do not set "
                  "OTEL_EXPORTER_OTLP_INSECURE");
    return true;
}

static void on_http_port_request(void *context, http_request *request) {
    router *r = context;
    guard_find_client(r->accounts, request);
    dashboard_strip_base_path(r->config->base_path, request);
    if (refuse_if_not_encrypted(r, request)) return;
    signal_kind signal;
    error err;
    if (otlp_grpc_is_call(request)) {
        refuse_grpc_on_http_port(r, request);
    } else if (remote_write_is_meant(request)) {
        remote_write_export(r->ingest, request);
    } else if (otlp_http_route(request->path, &signal)) {
        otlp_http_export(r->ingest, request, signal);
    } else if (!primary_recognise(r->primary, request, &err)) {
        reply_error(request, 403, "%s", err.message);
    } else if (!primary_hold(r->primary, request)) {
        route_request(r, request);
    }
}

static void on_grpc_port_request(void *context, http_request *request) {
    router *r = context;
    guard_find_client(r->accounts, request);
    if (refuse_if_not_encrypted(r, request)) return;
    if (otlp_grpc_is_call(request)) {
        otlp_grpc_export(r->ingest, request);
    } else {
        upload_refuse(r->ingest, request, &otlp_http_receiver, REFUSED_WRONG_PROTOCOL,
                      "this port takes only gRPC; set OTEL_EXPORTER_OTLP_PROTOCOL=grpc, or use port %u, which has "
                      "OTLP/HTTP and the API",
                      r->config->listen.port);
    }
}

static void on_reject(void *context, const char *peer, const error *why) {
    router *r = context;
    if (why->kind == ERR_UNSUPPORTED && server_has_tls(r->config)) {
        refusals_add_request(ingest_refusals(r->ingest), REFUSAL_UNKNOWN_SENDER, REFUSED_TLS, peer, why->message);
    } else if (why->kind == ERR_UNSUPPORTED) {
        refusals_add_request(ingest_refusals(r->ingest), REFUSAL_UNKNOWN_SENDER, REFUSED_WRONG_PROTOCOL, peer,
                             "the client speaks TLS and this server does not; start its endpoint with http://, set "
                             "OTEL_EXPORTER_OTLP_INSECURE=true, or give the server --tls-cert and --tls-key");
    } else {
        refusals_add_request(ingest_refusals(r->ingest), REFUSAL_UNKNOWN_SENDER,
                             why->kind == ERR_TIMEOUT ? REFUSED_TOO_SLOW : REFUSED_MALFORMED_HTTP, peer, why->message);
    }
}

http_handler router_for_http_port(router *r) {
    return (http_handler){.on_request = on_http_port_request, .on_reject = on_reject, .context = r};
}

http_handler router_for_grpc_port(router *r) {
    return (http_handler){.on_request = on_grpc_port_request, .on_reject = on_reject, .context = r};
}
