#include "target/client.h"

#include <stdlib.h>

#include "harness/interrupt.h"
#include "http/client/client.h"

#define REPLY_MAX_BYTES (256 * MIB)

struct target_client {
    const char *base;
    http_client *http;
    buffer headers;
    size_t common_header_bytes; /* Every request has this much of `headers`. */
    buffer url, body;
};

bool target_client_open(const char *url, extra_headers headers, compression_kind compression, target_client **out,
                        error *err) {
    target_client *c = malloc(sizeof *c);
    if (!c) return error_no_memory(err);
    *c = (target_client){.base = url};
    c->http = http_client_create(&(http_client_config){
        .user_agent = "pintail-bench/" PINTAIL_VERSION,
        .proxy = HTTP_PROXY_NEVER, /* A proxy from the environment would be measured too. */
        .hides_url = true,         /* Our own message starts with it. */
        .send_buffer_bytes = 512 * KIB,
    });
    if (compression != COMPRESS_NONE)
        http_client_put_header(&c->headers, "Content-Encoding", slice_of(options_compression_name(compression)));
    for (size_t i = 0; i < headers.count; i++)
        buffer_write(&c->headers, headers.lines[i], strlen(headers.lines[i]) + 1);
    c->common_header_bytes = c->headers.len;
    if (!c->http || c->headers.failed) {
        target_client_close(c);
        return error_no_memory(err);
    }
    *out = c;
    return true;
}

void target_client_close(target_client *c) {
    if (!c) return;
    http_client_destroy(c->http);
    buffer_free(&c->headers);
    buffer_free(&c->url);
    buffer_free(&c->body);
    free(c);
}

static bool may_go_on(void *context, error *err) {
    (void)context;
    return interrupt_check(err);
}

typedef struct {
    slice body;
    const char *content_type;
    const char *key; /* This may be NULL. */
} posting;

/* Sends a POST, or a GET if `post` is NULL. */
static bool perform(target_client *c, const char *path, const posting *post, int64_t timeout_ns, target_reply *reply,
                    error *err) {
    buffer_clear(&c->url);
    buffer_clear(&c->body);
    buffer_text(&c->url, c->base);
    if (c->url.len && c->url.data[c->url.len - 1] == '/') c->url.len--;
    buffer_text(&c->url, path);
    const char *url = buffer_c_string(&c->url);
    c->headers.len = c->common_header_bytes;
    if (post) http_client_put_header(&c->headers, "Content-Type", slice_of(post->content_type));
    if (post && post->key) http_client_put_header(&c->headers, "Idempotency-Key", slice_of(post->key));
    if (!url || c->headers.failed) return error_no_memory(err);

    http_client_request request = {
        .url = url,
        .headers = buffer_slice(&c->headers),
        .body = post ? &post->body : NULL,
        .into = &c->body,
        .max_bytes = REPLY_MAX_BYTES,
        .may_go_on = may_go_on,
        .poll_ns = SECOND_NS,
        .timeout_ns = MAX(timeout_ns, 1),
    };
    *reply = (target_reply){0};
    if (!interrupt_check(err)) return false;
    http_client_result result;
    int64_t start_ns = clock_steady_ns();
    bool ok = http_client_send(c->http, &request, &result, err);
    *reply = (target_reply){.body = buffer_slice(&c->body), .elapsed_ns = clock_steady_ns() - start_ns};
    if (!ok) {
        if (!interrupt_check(err)) return false;
        if (err->kind != ERR_TIMEOUT) err->kind = ERR_IO;
        return error_wrap(err, "%s", url);
    }
    reply->status = result.status;
    reply->retry_after_ns = result.retry_after_ns;
    return true;
}

bool target_client_get(target_client *c, const char *path, int64_t timeout_ns, target_reply *reply, error *err) {
    return perform(c, path, NULL, timeout_ns, reply, err);
}

bool target_client_post(target_client *c, const char *path, slice body, const char *key, int64_t timeout_ns,
                        target_reply *reply, error *err) {
    posting post = {.body = body, .content_type = "application/x-protobuf", .key = key};
    return perform(c, path, &post, timeout_ns, reply, err);
}

bool target_client_post_json(target_client *c, const char *path, slice body, int64_t timeout_ns, target_reply *reply,
                             error *err) {
    posting post = {.body = body, .content_type = "application/json"};
    return perform(c, path, &post, timeout_ns, reply, err);
}

bool target_reply_fail(const target_reply *reply, error *err) {
    char text[256];
    size_t length = MIN(reply->body.len, sizeof text);
    for (size_t i = 0; i < length; i++) {
        char c = reply->body.ptr[i];
        text[i] = c >= ' ' && c <= '~' ? c : ' ';
    }
    slice readable = slice_trim((slice){text, length});
    return error_fail(err, ERR_IO, "the server answered %ld: %.*s", reply->status, SLICE_ARGS(readable));
}
