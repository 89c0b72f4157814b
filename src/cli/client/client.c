#include "cli/client/client.h"

#include <stdlib.h>
#include <time.h>

#include "base/build.h"
#include "cli/client/refusal.h"
#include "http/client/client.h"
#include "http/client/url.h"

#define CONNECT_TIMEOUT_NS (10 * SECOND_NS)
#define RETRY_AFTER_MAX_NS (30 * SECOND_NS)
#define REFUSAL_MAX_BYTES (64 * KIB)
/* How long a request that `lingers` may go on after the command has been told to stop. */
#define LINGER_NS (5 * SECOND_NS)
/* How often a request or a pause checks whether the command has been told to stop. */
#define POLL_NS (200 * MILLISECOND_NS)

struct client {
    client_config config;
    http_client *http;
    http_url base;           /* `whole` and `without_password` have no slash at the end. */
    int64_t linger_until_ns; /* 0 until the command has been told to stop. */

    /* These belong to the request that is under way, or to the last one. */
    const client_request *request;
    buffer url, headers, reply;
    http_client_result result;
};

static bool is_stopped(const client *c) { return c->config.stop && *c->config.stop; }
static const char *prefix_of(const client *c) { return c->config.flag_prefix ? c->config.flag_prefix : ""; }
static bool is_success(int status) { return status / 100 == 2; }

int client_status(const client *c) { return c->result.status; }
const char *client_header(const client *c, const char *name) { return http_client_header(c->http, name); }

/* Opening */

static void remove_final_slashes(char *text) {
    for (size_t length = strlen(text); length && text[length - 1] == '/'; length--) text[length - 1] = '\0';
}

static bool parse_url(client *c, error *err) {
    if (!http_url_parse(c->config.url, true, &c->base) || !c->base.is_http || c->base.has_query_or_fragment) {
        return error_fail(err, ERR_INVALID, "--%surl must be the server's address, such as http://127.0.0.1:4318",
                          prefix_of(c));
    }
    remove_final_slashes(c->base.whole);
    remove_final_slashes(c->base.without_password);
    return true;
}

/* Checks that the value of a flag, which may be NULL, can stand in a header. */
static bool check_header_value(const char *prefix, const char *flag, const char *text, error *err) {
    for (; text && *text; text++) {
        if ((uint8_t)*text <= ' ' || (uint8_t)*text > '~')
            return error_fail(err, ERR_INVALID, "--%s%s holds a space, a line's end or a letter that it cannot have",
                              prefix, flag);
    }
    return true;
}

static bool create_http_client(client *c, error *err) {
    c->http = http_client_create(&(http_client_config){
        .proxy = HTTP_PROXY_EXCEPT_LOOPBACK, /* A proxy's loopback is not ours. */
        .connect_timeout_ns = CONNECT_TIMEOUT_NS,
        .reads_curl_ca_bundle = true,
        .accepts_compression = true,
        .expects_continue = true,
        .ignores_sigpipe = true,
    });
    if (!c->http) return error_no_memory(err);
    return true;
}

bool client_open(const client_config *config, client **out, error *err) {
    if (PINTAIL_SMALL)
        return build_lacks_curl(err, "talk to a server; run this command with the full build, from any machine");
    client *c = malloc(sizeof *c);
    if (!c) return error_no_memory(err);
    *c = (client){.config = *config};
    if (!create_http_client(c, err) || !parse_url(c, err) ||
        !check_header_value(prefix_of(c), "token", config->token, err) ||
        !check_header_value("", "project", config->project, err)) {
        client_close(c);
        return false;
    }
    *out = c;
    return true;
}

void client_close(client *c) {
    if (!c) return;
    http_client_destroy(c->http);
    http_url_free(&c->base);
    buffer_free(&c->url);
    buffer_free(&c->headers);
    buffer_free(&c->reply);
    free(c);
}

/* Writing a request */

static void put_param(buffer *url, char *separator, client_param param) {
    if (!param.value) return;
    buffer_printf(url, "%c%s=", *separator, param.name);
    http_url_put_escaped(url, slice_of(param.value));
    *separator = '&';
}

static void write_url(client *c, const client_request *request) {
    char separator = '?';
    buffer_clear(&c->url);
    buffer_printf(&c->url, "%s%s", c->base.whole, request->path);
    put_param(&c->url, &separator, (client_param){"project", c->config.project});
    for (size_t i = 0; i < request->param_count; i++) put_param(&c->url, &separator, request->params[i]);
}

/* An ingest token has its project, but one for the API may write only where the request says. */
static const char *written_project(const client *c) {
    if (c->config.project) return c->config.project;
    return c->config.token && slice_starts_with(slice_of(c->config.token), SLICE("pt_api_")) ? "default" : NULL;
}

static void put_header(client *c, const char *name, const char *text) {
    if (text) http_client_put_header(&c->headers, name, slice_of(text));
}

static void write_headers(client *c, const client_request *request) {
    buffer_clear(&c->headers);
    if (c->config.token) buffer_printf(&c->headers, "Authorization: Bearer %s%c", c->config.token, '\0');
    put_header(c, "Pintail-Project", written_project(c));
    put_header(c, "Content-Encoding", request->content_encoding);
    put_header(c, "Idempotency-Key", request->idempotency_key);
}

/* Sending it */

static bool keep_piece(void *context, int status, slice piece, error *err) {
    client *c = context;
    if (!is_success(status)) {
        buffer_append(&c->reply, slice_head(piece, REFUSAL_MAX_BYTES - c->reply.len));
        return true;
    }

    if (c->reply.len + piece.len > CLIENT_REPLY_MAX_BYTES)
        return error_fail(err, ERR_LIMIT, "the reply is larger than %zuGB", CLIENT_REPLY_MAX_BYTES / GIB);
    if (!buffer_append(&c->reply, piece)) return error_no_memory(err);
    return true;
}

static bool fail_interrupted(error *err) { return error_fail(err, ERR_CANCELLED, "interrupted"); }

static bool may_go_on(void *context, error *err) {
    client *c = context;
    if (!is_stopped(c)) return true;
    if (!c->linger_until_ns) c->linger_until_ns = clock_steady_ns() + LINGER_NS;
    if (c->request->lingers && clock_steady_ns() < c->linger_until_ns) return true;
    return fail_interrupted(err);
}

/* Puts the HTTP client's error into words for the user. */
static bool explain_failure(const client *c, error *err) {
    if (c->result.failure == HTTP_FAILURE_LOCAL) return false;
    if (is_stopped(c)) return fail_interrupted(err);
    if (c->result.failure == HTTP_FAILURE_CONNECT)
        return error_fail(err, ERR_IO, "nothing answers at %s; start pintail serve, or give its address as --%surl",
                          c->base.without_password, prefix_of(c));
    return error_wrap(err, "%s", c->base.without_password);
}

static bool attempt(client *c, const http_client_request *outgoing, error *err) {
    buffer_clear(&c->reply);
    c->result = (http_client_result){0};
    if (!may_go_on(c, err)) return false;
    if (!http_client_send(c->http, outgoing, &c->result, err)) return explain_failure(c, err);
    if (is_success(c->result.status)) return true;
    client_explain_refusal(c->result.status, buffer_slice(&c->reply), client_header(c, "Location"),
                           c->config.flag_prefix, err);
    return false;
}

static bool attempt_while_busy(client *c, const http_client_request *outgoing, error *err) {
    int64_t deadline_ns = clock_steady_ns() + CLIENT_RETRY_FOR_NS;
    while (!attempt(c, outgoing, err)) {
        if (c->result.status != 429 && c->result.status != 503) return false;
        int64_t wait_ns = CLAMP(c->result.retry_after_ns, SECOND_NS, RETRY_AFTER_MAX_NS);
        if (clock_steady_ns() + wait_ns > deadline_ns) return false;
        if (!client_pause(c, wait_ns, err)) return false;
    }
    return true;
}

bool client_call(client *c, const client_request *request, slice *reply, error *err) {
    write_url(c, request);
    write_headers(c, request);
    const char *url = buffer_c_string(&c->url);
    if (!url || c->headers.failed) return error_no_memory(err);

    http_client_request outgoing = {
        .url = url,
        .method = request->method,
        .headers = buffer_slice(&c->headers),
        .content_type = request->content_type,
        .body = request->content_type ? &request->body : NULL,
        .take = keep_piece,
        .may_go_on = may_go_on,
        .poll_ns = POLL_NS,
        .context = c,
        .stall_ns = request->stall_ns,
    };
    c->request = request;
    bool ok = attempt_while_busy(c, &outgoing, err);
    c->request = NULL;
    if (ok && reply) *reply = buffer_slice(&c->reply);
    return ok;
}

bool client_pause(const client *c, int64_t duration_ns, error *err) {
    int64_t end_ns = clock_steady_ns() + duration_ns;
    for (int64_t left_ns = duration_ns; left_ns > 0 && !is_stopped(c); left_ns = end_ns - clock_steady_ns())
        nanosleep(&(struct timespec){.tv_nsec = MIN(left_ns, POLL_NS)}, NULL);
    if (is_stopped(c)) return fail_interrupted(err);
    return true;
}
