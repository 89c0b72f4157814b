#include "server/cluster/link.h"

#include <stdlib.h>

#include "base/text.h"
#include "catalog/dump.h"
#include "http/client/client.h"
#include "server/cluster/protocol.h"

#define CONNECT_TIMEOUT_NS (3 * SECOND_NS)
/* How often a request checks whether it has been cancelled. One that is woken for that hardly needs to. */
#define POLL_NS (50 * MILLISECOND_NS)
#define WOKEN_POLL_NS MINUTE_NS

struct primary_link {
    const char *url, *secret;
    http_client *client;
};

primary_link *link_create(const char *url, const char *secret) {
    primary_link *l = malloc(sizeof *l);
    if (!l) return NULL;
    *l = (primary_link){.url = url, .secret = secret};
    l->client = http_client_create(&(http_client_config){
        .proxy = HTTP_PROXY_NEVER, /* One that is set for reaching the Internet must not see the secret. */
        .connect_timeout_ns = CONNECT_TIMEOUT_NS,
        .reads_curl_ca_bundle = true,
        .expects_continue = true,
        .keeps_dot_segments = true, /* The primary must route a forwarded request as this server did. */
    });
    if (l->client) return l;
    free(l);
    return NULL;
}

void link_destroy(primary_link *l) {
    if (!l) return;
    http_client_destroy(l->client);
    free(l);
}

void link_wake(primary_link *l) { http_client_wake(l->client); }

const char *link_reply_header(const primary_link *l, const char *name) { return http_client_header(l->client, name); }

static bool may_go_on(void *stop, error *err) {
    if (cancel_check(stop, err)) return true;
    if (err->kind == ERR_TIMEOUT) return error_fail(err, ERR_BUSY, "it did not answer in time");
    return false;
}

static bool send_request(primary_link *l, const link_request *request, const char *url, slice headers,
                         link_reply *reply, error *err) {
    bool is_get = strcmp(request->method, "GET") == 0;
    http_client_request outgoing = {
        .url = url,
        .method = request->method,
        .headers = headers,
        .body = is_get ? NULL : &request->body,
        .into = reply->body,
        .max_bytes = CATALOG_DUMP_MAX_BYTES,
        .may_go_on = may_go_on,
        .poll_ns = request->is_woken ? WOKEN_POLL_NS : POLL_NS,
        .context = (void *)request->cancel,
        .stall_ns = request->stall_ns,
    };
    if (!may_go_on(outgoing.context, err)) return false; /* A change that nobody waits for is not sent at all. */
    http_client_result result;
    if (!http_client_send(l->client, &outgoing, &result, err)) {
        if (err->kind != ERR_CANCELLED) err->kind = ERR_BUSY;
        return false;
    }
    reply->status = result.status;
    return true;
}

/* A reply without a revision is from a proxy, or from a server that does not take us for its follower. */
static bool read_revision(const primary_link *l, link_reply *reply, error *err) {
    const char *revision = link_reply_header(l, CLUSTER_HEADER_REVISION);
    if (revision && text_to_i64(slice_of(revision), &reply->revision)) return true;

    json_t *refusal = json_loadb(buffer_slice(reply->body).ptr, reply->body->len, 0, NULL);
    slice message = member_text(json_object_get(refusal, "error"), "message");
    error_kind kind = reply->status < 500 && message.len ? ERR_INVALID : ERR_BUSY;
    error_set(err, kind, "it answered with status %d%s%s", reply->status,
              message.len ? ": " : ", and not as a primary does", message.ptr);
    json_decref(refusal);
    return false;
}

bool link_call(primary_link *l, const link_request *request, link_reply *reply, error *err) {
    buffer url = {0}, headers = {0};
    buffer_printf(&url, "%s%.*s?%.*s", l->url, SLICE_ARGS(request->path), SLICE_ARGS(request->query));
    http_client_put_header(&headers, CLUSTER_HEADER_SECRET, slice_of(l->secret));
    for (size_t i = 0; i < request->header_count; i++)
        http_client_put_header(&headers, request->headers[i].name, request->headers[i].value);

    const char *target = buffer_c_string(&url);
    bool ok = buffer_ok(&url, err) && buffer_ok(&headers, err) &&
              send_request(l, request, target, buffer_slice(&headers), reply, err) && read_revision(l, reply, err);
    buffer_free(&url);
    buffer_free(&headers);
    if (!buffer_ok(reply->body, err)) return false; /* The budget's own error says more than ERR_BUSY does. */
    return ok;
}
