#include "http/client/client.h"

#include <stdlib.h>

#include "base/clock.h"
#include "http/client/libcurl.h"

#define RETRY_AFTER_MAX_S 3600

struct http_client {
    http_client_config config;
    CURL *easy;
    CURLM *multi; /* It holds the open connections, and unlike a transfer by itself it can be woken. */
    char message[CURL_ERROR_SIZE];
};

/* One request, while it is under way. */
typedef struct {
    http_client *client;
    const http_client_request *request;
    struct curl_slist *headers;
    bool was_sent;
    bool body_failed; /* The reply's body was not taken, and `err` says why. */
    error *err;
} transfer;

http_client *http_client_create(const http_client_config *config) {
    http_client *c = malloc(sizeof *c);
    if (!c) return NULL;
    *c = (http_client){.config = *config, .easy = libcurl_create_handle()};
    if (c->easy) c->multi = curl_multi_init();
    if (!c->multi) {
        http_client_destroy(c);
        return NULL;
    }
    return c;
}

void http_client_destroy(http_client *c) {
    if (!c) return;
    curl_easy_cleanup(c->easy);
    curl_multi_cleanup(c->multi);
    free(c);
}

void http_client_wake(http_client *c) { curl_multi_wakeup(c->multi); }

const char *http_client_header(const http_client *c, const char *name) {
    struct curl_header *header;
    if (curl_easy_header(c->easy, name, 0, CURLH_HEADER, -1, &header) != CURLHE_OK) return NULL;
    return header->value;
}

/* What libcurl calls */

static bool take_piece(const transfer *t, slice piece) {
    const http_client_request *request = t->request;
    if (request->take) return request->take(request->context, libcurl_status(t->client->easy), piece, t->err);

    size_t free_bytes = request->max_bytes - MIN(request->into->len, request->max_bytes);
    if (piece.len > free_bytes && !request->truncates)
        return error_fail(t->err, ERR_LIMIT, "the reply is larger than %zu bytes", request->max_bytes);
    buffer_append(request->into, slice_head(piece, free_bytes));
    return buffer_ok(request->into, t->err);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl gives the type. */
static size_t on_body(char *bytes, size_t size, size_t count, void *context) {
    transfer *t = context;
    slice piece = {bytes, size * count};
    if (take_piece(t, piece)) return piece.len;
    t->body_failed = true;
    return 0;
}

/* Runs each time that libcurl has a connection and is about to send the request over it. */
/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl gives the type. */
static int on_connected(void *context, char *remote_address, char *local_address, int remote_port, int local_port) {
    (void)remote_address;
    (void)local_address;
    (void)remote_port;
    (void)local_port;
    transfer *t = context;
    if (t->was_sent && t->request->sends_once) return CURL_PREREQFUNC_ABORT;
    t->was_sent = true;
    return CURL_PREREQFUNC_OK;
}

/* Options. Those that copy a string can fail, for lack of memory. */

static bool set_string(CURL *easy, CURLoption option, const char *value) {
    return curl_easy_setopt(easy, option, value) == CURLE_OK;
}

/* libcurl takes 0 for no limit, so a limit is never rounded down to that. */
static long to_milliseconds(int64_t duration_ns) { return duration_ns ? MAX(duration_ns / MILLISECOND_NS, 1) : 0; }

static bool set_proxy(CURL *easy, http_proxy_policy policy) {
    switch (policy) {
    case HTTP_PROXY_NEVER: return set_string(easy, CURLOPT_PROXY, "");
    case HTTP_PROXY_FROM_ENVIRONMENT: return true;
    case HTTP_PROXY_EXCEPT_LOOPBACK:
        if (getenv("no_proxy") || getenv("NO_PROXY")) return true; /* The option would hide the variable. */
        return set_string(easy, CURLOPT_NOPROXY, "localhost,127.0.0.1,::1");
    }
    UNREACHABLE();
}

static bool set_client_options(http_client *c) {
    const http_client_config *config = &c->config;
    CURL *easy = c->easy;
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, c->message);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, (long)!config->ignores_sigpipe);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, to_milliseconds(config->connect_timeout_ns));
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, (long)config->keeps_dot_segments);
    if (config->http1_only) curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    if (config->send_buffer_bytes) curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)config->send_buffer_bytes);
    /* The empty string stands for every encoding that libcurl can decode. */
    if (config->accepts_compression && !set_string(easy, CURLOPT_ACCEPT_ENCODING, "")) return false;

    const char *user_agent = config->user_agent ? config->user_agent : "pintail/" PINTAIL_VERSION;
    return set_string(easy, CURLOPT_USERAGENT, user_agent) && set_proxy(easy, config->proxy) &&
           libcurl_choose_ca(easy, config->ca_path, config->reads_curl_ca_bundle);
}

static bool append_content_type(struct curl_slist **headers, const char *type) {
    buffer line = {0};
    http_client_put_header(&line, "Content-Type", slice_of(type));
    const char *text = buffer_c_string(&line);
    bool ok = text && libcurl_append(headers, text);
    buffer_free(&line);
    return ok;
}

static bool set_headers(transfer *t) {
    slice lines = t->request->headers;
    assert(lines.len == 0 || lines.ptr[lines.len - 1] == '\0');
    for (slice line; slice_next(&lines, '\0', &line);) {
        if (!libcurl_append(&t->headers, line.ptr)) return false;
    }
    if (t->request->content_type && !append_content_type(&t->headers, t->request->content_type)) return false;
    /* A header without a value keeps libcurl from sending its own. */
    if (!t->client->config.expects_continue && !libcurl_append(&t->headers, "Expect:")) return false;
    curl_easy_setopt(t->client->easy, CURLOPT_HTTPHEADER, t->headers);
    return true;
}

static bool set_request_options(transfer *t) {
    const http_client_request *request = t->request;
    CURL *easy = t->client->easy;
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_connected);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, t);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, t);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, to_milliseconds(request->timeout_ns));
    if (request->stall_ns) {
        curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
        curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, (long)(request->stall_ns / SECOND_NS));
    }
    if (request->body) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body->len);
        /* Given NULL, libcurl would read the body from the standard input. */
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body->len ? request->body->ptr : "");
    }
    return set_string(easy, CURLOPT_URL, request->url) && set_string(easy, CURLOPT_CUSTOMREQUEST, request->method) &&
           set_string(easy, CURLOPT_USERNAME, request->username) &&
           set_string(easy, CURLOPT_PASSWORD, request->password) && set_headers(t);
}

/* The transfer */

static http_client_failure classify(CURLcode code) {
    switch (code) {
    case CURLE_OK: return HTTP_FAILURE_NONE;
    case CURLE_COULDNT_CONNECT: return HTTP_FAILURE_CONNECT;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE: return HTTP_FAILURE_UNTRUSTED;
    default: return HTTP_FAILURE_OTHER;
    }
}

static const char *describe(const http_client *c, CURLcode code) {
    if (code == CURLE_ABORTED_BY_CALLBACK) return "it closed the connection"; /* on_connected refused a second try. */
    if (c->config.hides_url || !c->message[0]) return curl_easy_strerror(code);
    return c->message;
}

/* Moves data until the transfer has ended, well or badly. Fails if it has to be abandoned before that. */
static bool run_to_end(const transfer *t) {
    const http_client_request *request = t->request;
    CURLM *multi = t->client->multi;
    for (;;) {
        int running;
        CURLMcode code = curl_multi_perform(multi, &running);
        if (code == CURLM_OK) {
            if (!running) return true;
            if (!request->may_go_on(request->context, t->err)) return false;
            code = curl_multi_poll(multi, NULL, 0, (int)to_milliseconds(request->poll_ns), NULL);
        }
        if (code != CURLM_OK) return error_fail(t->err, ERR_BUSY, "%s", curl_multi_strerror(code));
    }
}

/* Sets `t->err` unless it returns HTTP_FAILURE_NONE. */
static http_client_failure perform(transfer *t) {
    http_client *c = t->client;
    if (!set_client_options(c) || !set_request_options(t) || curl_multi_add_handle(c->multi, c->easy) != CURLM_OK) {
        error_set(t->err, ERR_BUSY, "out of memory");
        return HTTP_FAILURE_LOCAL;
    }
    if (!run_to_end(t) || t->body_failed) return HTTP_FAILURE_LOCAL;

    int messages_left;
    const CURLMsg *end = curl_multi_info_read(c->multi, &messages_left);
    CURLcode code = end ? end->data.result : CURLE_RECV_ERROR;
    if (code != CURLE_OK)
        error_set(t->err, code == CURLE_OPERATION_TIMEDOUT ? ERR_TIMEOUT : ERR_IO, "%s", describe(c, code));
    return classify(code);
}

bool http_client_send(http_client *c, const http_client_request *request, http_client_result *result, error *err) {
    assert((request->take != NULL) != (request->into != NULL));
    assert(request->may_go_on && request->poll_ns > 0);
    curl_easy_reset(c->easy); /* It forgets the last request's options, and keeps the connections. */
    c->message[0] = '\0';

    transfer t = {.client = c, .request = request, .err = err};
    http_client_failure failure = perform(&t);
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(c->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    *result = (http_client_result){
        .failure = failure,
        .was_sent = t.was_sent,
        .status = libcurl_status(c->easy),
        .retry_after_ns = CLAMP(retry_after_s, 0, RETRY_AFTER_MAX_S) * SECOND_NS,
    };
    curl_multi_remove_handle(c->multi, c->easy);
    curl_slist_free_all(t.headers);
    return failure == HTTP_FAILURE_NONE;
}
