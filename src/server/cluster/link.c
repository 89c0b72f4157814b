#include "server/cluster/link.h"

#include <curl/curl.h>
#include <stdlib.h>

#include "base/text.h"
#include "catalog/dump.h"
#include "server/cluster/protocol.h"

#define CONNECT_TIMEOUT_S 3L
#define LOOK_INTERVAL_MS 50
#define SLEEP_MAX_MS 60000

struct primary_link {
    const char *url, *secret;
    CURLM *multi; /* Which, unlike a transfer by itself, can be woken. */
    CURL *curl;
    char curl_message[CURL_ERROR_SIZE];
};

primary_link *link_create(const char *url, const char *secret) {
    primary_link *l = malloc(sizeof *l);
    if (!l) return NULL;
    *l = (primary_link){url, secret, curl_multi_init(), curl_easy_init()};
    if (l->multi && l->curl) return l;
    link_destroy(l);
    return NULL;
}

void link_destroy(primary_link *l) {
    if (!l) return;
    curl_easy_cleanup(l->curl);
    curl_multi_cleanup(l->multi);
    free(l);
}

void link_wake(primary_link *l) { curl_multi_wakeup(l->multi); }

const char *link_reply_header(const primary_link *l, const char *name) {
    struct curl_header *header;
    return curl_easy_header(l->curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : NULL;
}

static size_t on_data(char *data, size_t size, size_t count, void *context) { // NOLINT(readability-non-const-parameter)
    buffer *body = context;
    return body->len <= CATALOG_DUMP_MAX_BYTES && buffer_write(body, data, size * count) ? size * count : 0;
}

static bool add_header(struct curl_slist **list, link_header header) {
    if (header.value.len == 0) return true;
    buffer line = {0};
    buffer_printf(&line, "%s: %.*s", header.name, SLICE_ARGS(header.value));
    struct curl_slist *longer = buffer_c_string(&line) ? curl_slist_append(*list, line.data) : NULL;
    buffer_free(&line);
    if (longer) *list = longer;
    return longer != NULL;
}

static bool prepare(primary_link *l, const link_request *request, buffer *body, struct curl_slist **headers) {
    CURL *curl = l->curl;
    buffer url = {0};
    buffer_printf(&url, "%s%.*s?%.*s", l->url, SLICE_ARGS(request->path), SLICE_ARGS(request->query));
    curl_easy_reset(curl);
    bool ok = buffer_c_string(&url) && curl_easy_setopt(curl, CURLOPT_URL, url.data) == CURLE_OK &&
              add_header(headers, (link_header){HEADER_SECRET, slice_of(l->secret)});
    buffer_free(&url);
    for (size_t i = 0; ok && i < request->header_count; i++) ok = add_header(headers, request->headers[i]);

    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, *headers);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* One that is set for reaching the Internet must not see the secret. */
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "pintail/" PINTAIL_VERSION);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, l->curl_message);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, request->stall_ns ? 1L : 0L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)(request->stall_ns / SECOND_NS));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
    if (strcmp(request->method, "GET") != 0) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body.len ? request->body.ptr : "");
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    }
    const char *authorities = getenv("CURL_CA_BUNDLE");
    if (authorities && *authorities) curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    return ok;
}

static bool transfer(primary_link *l, const link_request *request, error *err) {
    for (int running = 1; running;) {
        if (!cancel_check(request->cancel, err))
            return err->kind == ERR_TIMEOUT ? error_fail(err, ERR_BUSY, "it did not answer in time") : false;
        CURLMcode code = curl_multi_perform(l->multi, &running);
        if (code == CURLM_OK && running)
            code = curl_multi_poll(l->multi, NULL, 0, request->is_woken ? SLEEP_MAX_MS : LOOK_INTERVAL_MS, NULL);
        if (code != CURLM_OK) return error_fail(err, ERR_BUSY, "%s", curl_multi_strerror(code));
    }
    const CURLMsg *end = curl_multi_info_read(l->multi, &(int){0});
    CURLcode code = end ? end->data.result : CURLE_RECV_ERROR;
    return code == CURLE_OK ||
           error_fail(err, ERR_BUSY, "%s", l->curl_message[0] ? l->curl_message : curl_easy_strerror(code));
}

/* A reply without a revision is from a proxy, or from a server that does not take us for its follower. */
static bool read_reply(const primary_link *l, link_reply *reply, error *err) {
    long status = 0;
    curl_easy_getinfo(l->curl, CURLINFO_RESPONSE_CODE, &status);
    reply->status = (int)status;
    const char *revision = link_reply_header(l, HEADER_REVISION);
    if (revision && text_to_i64(slice_of(revision), &reply->revision)) return true;

    json_t *refusal = json_loadb(buffer_slice(reply->body).ptr, reply->body->len, 0, NULL);
    slice message = member_text(json_object_get(refusal, "error"), "message");
    error_set(err, status < 500 && message.len ? ERR_INVALID : ERR_BUSY, "it answered with status %ld%s%s", status,
              message.len ? ": " : ", and not as a primary does", message.ptr);
    json_decref(refusal);
    return false;
}

bool link_call(primary_link *l, const link_request *request, link_reply *reply, error *err) {
    struct curl_slist *headers = NULL;
    l->curl_message[0] = '\0';
    bool ok = ((prepare(l, request, reply->body, &headers) && curl_multi_add_handle(l->multi, l->curl) == CURLM_OK) ||
               error_no_memory(err)) &&
              transfer(l, request, err) && read_reply(l, reply, err);
    curl_multi_remove_handle(l->multi, l->curl);
    curl_slist_free_all(headers);
    return buffer_ok(reply->body, err) && ok;
}
