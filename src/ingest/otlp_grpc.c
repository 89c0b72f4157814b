#include "ingest/otlp_grpc.h"

#include <arpa/inet.h>

#include "base/pb.h"
#include "base/text.h"
#include "http/reply.h"

#define CONTENT_TYPE "application/grpc"
#define SERVICE_PREFIX "/opentelemetry.proto.collector."
/* The prefix has one byte that says whether the message is compressed, and then its length, big-endian. */
#define PREFIX_BYTES 5

static slice media_type(const http_request *request) {
    slice rest = http_header(request, "content-type"), type;
    return slice_next(&rest, ';', &type) ? slice_trim(type) : rest;
}

bool otlp_grpc_is_call(const http_request *request) {
    slice rest = media_type(request), type;
    return request->takes_trailers && slice_next(&rest, '+', &type) && slice_equal_nocase(type, SLICE(CONTENT_TYPE));
}

static size_t body_bytes(const http_request *request, slice received) {
    (void)request;
    if (received.len < PREFIX_BYTES) return HTTP_LENGTH_UNKNOWN;
    uint32_t length;
    memcpy(&length, received.ptr + 1, sizeof length);
    return PREFIX_BYTES + (size_t)ntohl(length);
}

static bool unwrap(otlp_payload *payload, error *err) {
    slice body = payload->body;
    size_t declared = body_bytes(NULL, body);
    if (declared > body.len) return error_fail(err, ERR_INVALID, "the call ends before its message does");
    if (declared < body.len) return error_fail(err, ERR_INVALID, "the call has more than one message");
    uint8_t compressed = (uint8_t)body.ptr[0];
    if (compressed > 1)
        return error_fail(err, ERR_INVALID, "the message's compression flag is %u, not 0 or 1", compressed);
    if (compressed && payload->compression == OTLP_PLAIN)
        return error_fail(err, ERR_INVALID, "the message is marked as compressed, but grpc-encoding does not say how");
    if (!compressed) payload->compression = OTLP_PLAIN;
    payload->body = slice_tail(body, PREFIX_BYTES);
    return true;
}

static void accept_export(http_request *request, const otlp_payload *payload, const otlp_result *result) {
    static const http_field header = {"grpc-accept-encoding", OTLP_ENCODINGS}, trailer = {"grpc-status", "0"};
    static const char empty_message[PREFIX_BYTES];
    buffer body = {0};
    buffer_write(&body, empty_message, PREFIX_BYTES);
    otlp_write_response(&body, OTLP_PROTOBUF, payload->signal, result);
    http_response response = {
        .status = 200,
        .content_type = CONTENT_TYPE,
        .headers = &header,
        .header_count = 1,
        .trailers = &trailer,
        .trailer_count = 1,
        .body = SLICE_OF_OBJECT(empty_message), /* This goes out if there was no memory for `body`. */
    };
    if (!body.failed) memcpy(body.data + 1, &(uint32_t){htonl((uint32_t)(body.len - PREFIX_BYTES))}, sizeof(uint32_t));
    reply_with(request, response, &body);
}

static void percent_encode(buffer *out, slice text) {
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = (uint8_t)text.ptr[i];
        /* HTTP/2 forbids a space at either end of a value. */
        bool plain = byte == ' ' ? i > 0 && i + 1 < text.len : byte > ' ' && byte <= '~' && byte != '%';
        buffer_printf(out, plain ? "%c" : "%%%02X", byte);
    }
}

/* Writes `bytes` as gRPC wants a binary header, in Base64 without padding, and frees them. */
static void encode_binary(buffer *out, buffer *bytes) {
    if (!bytes->failed) text_put_base64(out, buffer_slice(bytes));
    while (out->len && out->data[out->len - 1] == '=') out->len--;
    buffer_free(bytes);
}

static void write_retry_info(buffer *out, unsigned seconds) {
    size_t delay = pb_begin(out, 1);
    pb_put_varint(out, 1, seconds);
    pb_end(out, delay);
}

/* A failed call is one HEADERS frame, with the status in it. */
static void refuse_export(http_request *request, refusal cause, slice message) {
    enum { STATUS, MESSAGE, ENCODINGS, DETAILS, BARE_RETRY_INFO, FIELD_COUNT };
    static const char *const names[FIELD_COUNT] = {
        [STATUS] = "grpc-status",
        [MESSAGE] = "grpc-message",
        [ENCODINGS] = "grpc-accept-encoding",
        [DETAILS] = "grpc-status-details-bin",
        [BARE_RETRY_INFO] = "google.rpc.retryinfo-bin",
    };
    const refusal_traits *traits = refusal_describe(cause);
    buffer values[FIELD_COUNT] = {0}, bytes = {0};
    buffer_printf(&values[STATUS], "%d", traits->code);
    percent_encode(&values[MESSAGE], message);
    buffer_text(&values[ENCODINGS], OTLP_ENCODINGS);
    if (traits->retry_seconds) {
        otlp_write_status(&bytes, OTLP_PROTOBUF, traits->code, message, traits->retry_seconds);
        encode_binary(&values[DETAILS], &bytes);
        write_retry_info(&bytes, traits->retry_seconds); /* The Python SDK looks for it there alone. */
        encode_binary(&values[BARE_RETRY_INFO], &bytes);
    }

    http_field headers[FIELD_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        const char *text = values[i].len ? buffer_c_string(&values[i]) : NULL;
        if (text) headers[count++] = (http_field){names[i], text};
    }
    http_respond(request, &(http_response){
                              .status = 200, .content_type = CONTENT_TYPE, .headers = headers, .header_count = count});
    for (size_t i = 0; i < FIELD_COUNT; i++) buffer_free(&values[i]);
}

/* The grpc-timeout header has up to eight digits and a unit. A malformed one is no reason to refuse the rows. */
static int64_t timeout_ns(const http_request *request) {
    static const struct {
        char letter;
        int64_t ns;
    } units[] = {{'H', HOUR_NS}, {'M', MINUTE_NS}, {'S', SECOND_NS}, {'m', MILLISECOND_NS}, {'u', 1000}, {'n', 1}};
    slice text = http_header(request, "grpc-timeout");
    uint64_t count;
    if (text.len == 0 || !text_to_u64(slice_head(text, text.len - 1), &count)) return NEVER_NS;
    for (size_t i = 0; i < COUNT(units); i++) {
        if (units[i].letter == text.ptr[text.len - 1] && count <= (uint64_t)(NEVER_NS / units[i].ns))
            return (int64_t)count * units[i].ns;
    }
    return NEVER_NS;
}

const ingest_receiver otlp_grpc_receiver = {
    .prefix_bytes = PREFIX_BYTES,
    .body_bytes = body_bytes,
    .unwrap = unwrap,
    .accept = accept_export,
    .refuse = refuse_export,
    .timeout_ns = timeout_ns,
};

static bool find_method(slice path, signal_kind *signal) {
    static const slice paths[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = SLICE_INIT(SERVICE_PREFIX "trace.v1.TraceService/Export"),
        [SIGNAL_LOGS] = SLICE_INIT(SERVICE_PREFIX "logs.v1.LogsService/Export"),
        [SIGNAL_METRICS] = SLICE_INIT(SERVICE_PREFIX "metrics.v1.MetricsService/Export"),
    };
    return upload_find_signal(paths, path, signal);
}

void otlp_grpc_export(ingest *in, http_request *request) {
    otlp_payload payload = {.format = OTLP_PROTOBUF};
    slice type = media_type(request), codec = slice_tail(type, strlen(CONTENT_TYPE));
    error err;
    if (!find_method(request->path, &payload.signal)) {
        upload_refuse(in, request, &otlp_grpc_receiver, REFUSED_WRONG_PATH,
                      "there is no method %.*s; this port has Export of OTLP's TraceService, LogsService and "
                      "MetricsService, so use an OTLP exporter and give its endpoint no path",
                      QUOTED_ARGS(request->path));
    } else if (!slice_equal(request->method, SLICE("POST"))) {
        upload_refuse(in, request, &otlp_grpc_receiver, REFUSED_WRONG_METHOD, "a gRPC call is a POST, not %.*s",
                      QUOTED_ARGS(request->method));
    } else if (codec.len && !slice_equal_nocase(codec, SLICE("+proto"))) {
        upload_refuse(in, request, &otlp_grpc_receiver, REFUSED_UNSUPPORTED,
                      "the content type must be " CONTENT_TYPE " or " CONTENT_TYPE "+proto, not %.*s",
                      QUOTED_ARGS(type));
    } else if (!otlp_parse_encoding(http_header(request, "grpc-encoding"), &payload.compression, &err)) {
        upload_refuse(in, request, &otlp_grpc_receiver, REFUSED_UNSUPPORTED, "%s", err.message);
    } else {
        upload_start(in, request, &otlp_grpc_receiver, payload);
    }
}
