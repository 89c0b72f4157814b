#include "target/grpc_client.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "harness/interrupt.h"
#include "http/address.h"

#define SERVICE_PREFIX "/opentelemetry.proto.collector."
/* A message has a prefix that says whether it is compressed, and gives its length in big-endian order. */
#define PREFIX_BYTES 5
#define REPLY_MAX_BYTES (4 * MIB)
/* The HTTP client writes this much at once too. */
#define SEND_BYTES (512 * KIB)
#define POLL_MS 100

/* These are gRPC's status codes, as the wire has them. CODE_NONE means that none has arrived. */
enum { CODE_OK = 0, CODE_UNAVAILABLE = 14, CODE_NONE = -1 };

struct grpc_client {
    const char *address;
    extra_headers headers;
    compression_kind compression;
    int fd;
    nghttp2_session *session;
    buffer out;
    size_t sent_bytes;

    /* The following members belong to the current call. */
    char prefix[PREFIX_BYTES];
    slice unsent[2]; /* These are the rest of the prefix and the rest of the message. */
    int64_t code;
    buffer body, message;
    bool ended;
};

static ssize_t read_request_body(nghttp2_session *session, int32_t id, uint8_t *into, size_t capacity, uint32_t *flags,
                                 nghttp2_data_source *source, void *user) {
    (void)session;
    (void)id;
    (void)source;
    grpc_client *c = user;
    size_t copied = 0;
    for (slice *part = c->unsent; part < c->unsent + COUNT(c->unsent); part++) {
        slice chunk = slice_head(*part, capacity - copied);
        if (chunk.len) memcpy(into + copied, chunk.ptr, chunk.len);
        *part = slice_tail(*part, chunk.len);
        copied += chunk.len;
    }
    if (c->unsent[0].len + c->unsent[1].len == 0) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)copied;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name, size_t name_length,
                     const uint8_t *text, size_t length, uint8_t flags, void *user) {
    (void)session;
    (void)frame;
    (void)flags;
    grpc_client *c = user;
    slice key = {(const char *)name, name_length};
    if (slice_equal(key, SLICE("grpc-status"))) text_to_i64((slice){(const char *)text, length}, &c->code);
    if (slice_equal(key, SLICE("grpc-message"))) buffer_write(&c->message, text, length);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data, size_t length,
                   void *user) {
    (void)session;
    (void)flags;
    (void)id;
    buffer *body = &((grpc_client *)user)->body;
    if (body->len + length > REPLY_MAX_BYTES) return NGHTTP2_ERR_CALLBACK_FAILURE;
    return buffer_write(body, data, length) ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int on_stream_closed(nghttp2_session *session, int32_t id, uint32_t code, void *user) {
    (void)session;
    (void)id;
    (void)code;
    ((grpc_client *)user)->ended = true;
    return 0;
}

static bool connect_socket(grpc_client *c, error *err) {
    http_address address;
    if (!http_address_parse(slice_of(c->address), &address, err)) return false;
    char port[8];
    snprintf(port, sizeof port, "%u", address.port);
    struct addrinfo *found;
    int status = getaddrinfo(address.host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0) return error_fail(err, ERR_IO, "%s: %s", c->address, gai_strerror(status));
    bool connected = false;
    for (const struct addrinfo *a = found; a && !connected; a = a->ai_next) {
        if (c->fd >= 0) close(c->fd);
        c->fd = socket(a->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        connected = c->fd >= 0 && connect(c->fd, a->ai_addr, a->ai_addrlen) == 0;
        if (!connected) error_set_errno(err, "connect to %s", c->address);
    }
    freeaddrinfo(found);
    if (connected) setsockopt(c->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return connected;
}

static bool open_session(grpc_client *c, error *err) {
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks) != 0) return error_no_memory(err);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    bool ok = nghttp2_session_client_new(&c->session, callbacks, c) == 0 &&
              nghttp2_submit_settings(c->session, NGHTTP2_FLAG_NONE, NULL, 0) == 0;
    nghttp2_session_callbacks_del(callbacks);
    if (!ok) return error_no_memory(err);
    return true;
}

bool grpc_client_open(const char *address, extra_headers headers, compression_kind compression, grpc_client **out,
                      error *err) {
    grpc_client *c = malloc(sizeof *c);
    if (!c) return error_no_memory(err);
    *c = (grpc_client){.address = address, .headers = headers, .compression = compression, .fd = -1};
    if (!connect_socket(c, err) || !open_session(c, err)) {
        grpc_client_close(c);
        return false;
    }
    *out = c;
    return true;
}

void grpc_client_close(grpc_client *c) {
    if (!c) return;
    nghttp2_session_del(c->session);
    if (c->fd >= 0) close(c->fd);
    buffer_free(&c->out);
    buffer_free(&c->body);
    buffer_free(&c->message);
    free(c);
}

static nghttp2_nv field(slice name, slice text) {
    return (nghttp2_nv){.name = (uint8_t *)name.ptr,
                        .value = (uint8_t *)text.ptr,
                        .namelen = name.len,
                        .valuelen = text.len,
                        .flags = NGHTTP2_NV_FLAG_NONE};
}

static bool begin_call(grpc_client *c, signal_kind signal, slice message, const char *key, error *err) {
    static const char *const PATHS[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = SERVICE_PREFIX "trace.v1.TraceService/Export",
        [SIGNAL_LOGS] = SERVICE_PREFIX "logs.v1.LogsService/Export",
        [SIGNAL_METRICS] = SERVICE_PREFIX "metrics.v1.MetricsService/Export",
    };
    bool compressed = c->compression != COMPRESS_NONE;
    enum { USUAL_FIELDS = 8 };
    nghttp2_nv fields[USUAL_FIELDS + EXTRA_HEADERS_MAX + 1] = {
        field(SLICE(":method"), SLICE("POST")),
        field(SLICE(":scheme"), SLICE("http")),
        field(SLICE(":authority"), slice_of(c->address)),
        field(SLICE(":path"), slice_of(PATHS[signal])),
        field(SLICE("content-type"), SLICE("application/grpc")),
        field(SLICE("te"), SLICE("trailers")),
        field(SLICE("user-agent"), SLICE("pintail-bench/" PINTAIL_VERSION)),
        field(SLICE("grpc-encoding"), slice_of(compressed ? options_compression_name(c->compression) : "identity")),
    };
    size_t count = USUAL_FIELDS;
    if (key) fields[count++] = field(SLICE("idempotency-key"), slice_of(key));
    for (size_t i = 0; i < c->headers.count; i++) {
        slice text = slice_of(c->headers.lines[i]), name = SLICE("");
        slice_next(&text, ':', &name);
        fields[count++] = field(name, slice_trim(text));
    }
    c->prefix[0] = compressed;
    memcpy(c->prefix + 1, &(uint32_t){htonl((uint32_t)message.len)}, sizeof(uint32_t));
    c->unsent[0] = SLICE_OF_OBJECT(c->prefix);
    c->unsent[1] = message;
    c->code = CODE_NONE;
    c->ended = false;
    buffer_clear(&c->body);
    buffer_clear(&c->message);
    int32_t id = nghttp2_submit_request(c->session, NULL, fields, count,
                                        &(nghttp2_data_provider){.read_callback = read_request_body}, NULL);
    if (id > 0) return true;
    return error_fail(err, ERR_IO, "%s", nghttp2_strerror(id));
}

/* Refills `out` with the frames that nghttp2 wants to send, once all of it has been sent. */
static bool buffer_frames(grpc_client *c, error *err) {
    if (c->sent_bytes < c->out.len) return true;
    c->sent_bytes = c->out.len = 0;
    for (ssize_t length = 1; length > 0 && c->out.len < SEND_BYTES;) {
        const uint8_t *bytes;
        length = nghttp2_session_mem_send(c->session, &bytes);
        if (length < 0) return error_fail(err, ERR_IO, "%s", nghttp2_strerror((int)length));
        if (length > 0) buffer_write(&c->out, bytes, (size_t)length);
    }
    return buffer_ok(&c->out, err);
}

/* Waits a moment for the socket, and moves what it can in both directions. */
static bool exchange_frames(grpc_client *c, error *err) {
    if (!buffer_frames(c, err)) return false;
    struct pollfd socket = {c->fd, (short)(POLLIN | (c->out.len ? POLLOUT : 0))};
    if (poll(&socket, 1, POLL_MS) <= 0) return true;
    if (socket.revents & POLLOUT) {
        ssize_t sent =
            send(c->fd, c->out.data + c->sent_bytes, c->out.len - c->sent_bytes, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN) return error_errno(err, "send");
        c->sent_bytes += (size_t)MAX(sent, 0);
    }
    if (socket.revents == POLLOUT) return true;
    uint8_t input[4 * KIB];
    ssize_t got = recv(c->fd, input, sizeof input, MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN) return true;
    if (got < 0) return error_errno(err, "receive");
    if (got == 0) return error_fail(err, ERR_IO, "the server closed the connection");
    ssize_t used = nghttp2_session_mem_recv(c->session, input, (size_t)got);
    if (used >= 0) return true;
    return error_fail(err, ERR_IO, "%s", nghttp2_strerror((int)used));
}

static long http_status_of(int64_t code) {
    switch (code) {
    case CODE_OK: return 200;
    case CODE_UNAVAILABLE: return 503;
    default: return 500;
    }
}

bool grpc_client_export(grpc_client *c, signal_kind signal, slice message, const char *key, int64_t timeout_ns,
                        target_reply *reply, error *err) {
    int64_t start_ns = clock_steady_ns();
    bool ok = begin_call(c, signal, message, key, err);
    while (ok && !c->ended) {
        ok = interrupt_check(err) && exchange_frames(c, err);
        if (ok && clock_steady_ns() - start_ns >= timeout_ns) ok = error_fail(err, ERR_TIMEOUT, "the call timed out");
    }
    if (ok && c->code == CODE_NONE) ok = error_fail(err, ERR_IO, "the answer has no gRPC status");
    *reply = (target_reply){
        .status = http_status_of(c->code),
        .body = c->code == CODE_OK ? slice_tail(buffer_slice(&c->body), PREFIX_BYTES) : buffer_slice(&c->message),
        .elapsed_ns = clock_steady_ns() - start_ns,
    };
    if (!ok) return error_wrap(err, "gRPC to %s", c->address);
    return true;
}
