#include "ingest/remote_write.h"

#include "http/reply.h"
#include "ingest/declared_types.h"
#include "ingest/internal.h"

#define PATH "/api/v1/write"

static bool is_own_path(slice path) { return slice_equal(path, SLICE(PATH)) || slice_equal(path, SLICE(PATH "/")); }

bool remote_write_is_meant(const http_request *request) {
    return is_own_path(request->path) || http_header(request, "x-prometheus-remote-write-version").len;
}

static bool rewrite(ingest *in, otlp_payload *payload, buffer *out, prometheus_omissions *omitted, error *err) {
    assert(workers_include_caller(in->decoders));
    warm_up_once(in->warm_up, payload->project, WARM_UP_FAMILIES);
    bool ok = prometheus_rewrite(payload, in->families, in->config.max_request_bytes, out, omitted, err);
    /* Only the primary changes the catalog. */
    if (!in->config.is_follower) declared_types_save(in->config.catalog, in->families, payload->project);
    return ok;
}

/* The protocol asks for 400 if any sample is refused, even though the others are stored. Senders then log the body, and
 * do not send the request again. */
static void accept_write(http_request *request, const otlp_payload *payload, const otlp_result *result) {
    (void)payload;
    if (result->refused_total == 0) {
        http_respond(request, &(http_response){.status = 204});
        return;
    }
    buffer body = {0};
    if (result->rows) {
        buffer_printf(&body, "stored %zu samples and refused %zu, among them the %s\n", result->rows->count,
                      result->refused_total, result->message);
    } else {
        buffer_printf(&body, "refused %zu samples: %s\n", result->refused_total, result->message);
    }
    reply_with(request, (http_response){.status = 400, .content_type = REPLY_TEXT}, &body);
}

/* Senders log the first line of the body. */
static void refuse_write(http_request *request, refusal cause, slice message) {
    upload_add_advice(request, cause, "snappy," OTLP_ENCODINGS);
    buffer body = {0};
    buffer_printf(&body, "%.*s\n", SLICE_ARGS(message));
    reply_with(request, (http_response){.status = refusal_describe(cause)->http_status, .content_type = REPLY_TEXT},
               &body);
}

static const ingest_receiver receiver = {
    .body_bytes = upload_content_length, .rewrite = rewrite, .accept = accept_write, .refuse = refuse_write};

/* Senders of 1.0 name protobuf in several ways, or not at all. */
static bool check_content_type(slice header, error *err) {
    slice type = SLICE(""), key;
    slice_next(&header, ';', &type);
    type = slice_trim(type);
    for (slice parameter; slice_next(&header, ';', &parameter);) {
        if (slice_next(&parameter, '=', &key) && slice_equal_nocase(slice_trim(key), SLICE("proto")) &&
            !slice_contains(parameter, SLICE("prometheus.WriteRequest")))
            return error_fail(err, ERR_UNSUPPORTED, PROMETHEUS_V2_MESSAGE);
    }
    otlp_format format = OTLP_PROTOBUF;
    otlp_parse_content_type(type, &format, &(error){0});
    if (format == OTLP_PROTOBUF && !slice_starts_with(type, SLICE("text/"))) return true;
    return error_fail(err, ERR_UNSUPPORTED, PATH " takes Prometheus remote write as application/x-protobuf, not %.*s",
                      QUOTED_ARGS(type));
}

static bool parse_encoding(slice header, otlp_compression *compression, error *err) {
    if (slice_equal_nocase(header, SLICE("snappy"))) return true;
    if (otlp_parse_encoding(header, compression, err)) return true;
    return error_fail(err, ERR_UNSUPPORTED, "the encoding \"%.*s\" is not supported; use snappy", QUOTED_ARGS(header));
}

void remote_write_export(ingest *in, http_request *request) {
    otlp_payload payload = {.signal = SIGNAL_METRICS};
    error err;
    if (!is_own_path(request->path)) {
        upload_refuse(in, request, &receiver, REFUSED_WRONG_PATH, "remote write goes to " PATH ", not %.*s",
                      QUOTED_ARGS(request->path));
    } else if (!slice_equal(request->method, SLICE("POST"))) {
        upload_refuse(in, request, &receiver, REFUSED_WRONG_METHOD,
                      PATH " takes Prometheus remote write by POST, not %.*s", QUOTED_ARGS(request->method));
    } else if (!check_content_type(http_header(request, "content-type"), &err) ||
               !parse_encoding(http_header(request, "content-encoding"), &payload.compression, &err)) {
        upload_refuse(in, request, &receiver, REFUSED_UNSUPPORTED, "%s", err.message);
    } else {
        upload_start(in, request, &receiver, payload);
    }
}
