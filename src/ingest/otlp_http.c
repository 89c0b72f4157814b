#include "ingest/otlp_http.h"

#include "http/reply.h"
#include "ingest/cors.h"
#include "ingest/internal.h"

/* Traceway takes OTLP under this prefix, so its senders need no change. */
#define ALTERNATIVE_PREFIX "/api/otel"

bool otlp_http_route(slice path, signal_kind *signal) {
    static const slice paths[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = SLICE_INIT("/v1/traces"),
        [SIGNAL_LOGS] = SLICE_INIT("/v1/logs"),
        [SIGNAL_METRICS] = SLICE_INIT("/v1/metrics"),
    };
    if (slice_starts_with(path, SLICE(ALTERNATIVE_PREFIX))) path = slice_tail(path, strlen(ALTERNATIVE_PREFIX));
    /* An endpoint that was set with a slash at its end gives a doubled slash, or one at the end. */
    if (slice_starts_with(path, SLICE("//"))) path = slice_tail(path, 1);
    if (path.len && path.ptr[path.len - 1] == '/') path.len--;
    return upload_find_signal(paths, path, signal);
}

static void accept_export(http_request *request, const otlp_payload *payload, const otlp_result *result) {
    buffer body = {0};
    otlp_write_response(&body, payload->format, payload->signal, result);
    reply_with(request, (http_response){.status = 200, .content_type = otlp_content_type(payload->format)}, &body);
}

static void refuse_export(http_request *request, refusal cause, slice message) {
    const refusal_traits *traits = refusal_describe(cause);
    otlp_format format;
    if (!otlp_parse_content_type(http_header(request, "content-type"), &format, &(error){0})) format = OTLP_JSON;

    upload_add_advice(request, cause, OTLP_ENCODINGS);
    buffer body = {0};
    otlp_write_status(&body, format, cause == REFUSED_WRONG_PATH ? RPC_NOT_FOUND : traits->code, message,
                      traits->retry_seconds);
    reply_with(request, (http_response){.status = traits->http_status, .content_type = otlp_content_type(format)},
               &body);
}

const ingest_receiver otlp_http_receiver = {
    .body_bytes = upload_content_length, .accept = accept_export, .refuse = refuse_export};

void otlp_http_export(ingest *in, http_request *request, signal_kind signal) {
    otlp_payload payload = {.signal = signal};
    error err;
    bool admitted = cors_admit(in->config.cors_origins, request);
    if (cors_is_preflight(request) && admitted) {
        cors_answer_preflight(request);
    } else if (cors_is_preflight(request)) {
        upload_refuse(in, request, &otlp_http_receiver, REFUSED_WRONG_ORIGIN,
                      "a web page at %.*s may not send telemetry here; add it to --cors-origins",
                      QUOTED_ARGS(http_header(request, "origin")));
    } else if (!slice_equal(request->method, SLICE("POST"))) {
        upload_refuse(in, request, &otlp_http_receiver, REFUSED_WRONG_METHOD,
                      "%.*s takes telemetry by POST, not %.*s; GET /api lists the routes that read it",
                      SLICE_ARGS(request->path), QUOTED_ARGS(request->method));
    } else if (!otlp_parse_content_type(http_header(request, "content-type"), &payload.format, &err) ||
               !otlp_parse_encoding(http_header(request, "content-encoding"), &payload.compression, &err)) {
        upload_refuse(in, request, &otlp_http_receiver, REFUSED_UNSUPPORTED, "%s", err.message);
    } else {
        upload_start(in, request, &otlp_http_receiver, payload);
    }
}

void otlp_http_wrong_path(ingest *in, http_request *request) {
    upload_refuse(
        in, request, &otlp_http_receiver, REFUSED_WRONG_PATH,
        "nothing takes telemetry at %.*s; the paths are /v1/traces, /v1/logs and /v1/metrics. Give "
        "OTEL_EXPORTER_OTLP_ENDPOINT no path, since the SDK adds one, and give a signal's own setting, such as "
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT, the whole path",
        QUOTED_ARGS(request->path));
}
