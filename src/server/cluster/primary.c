#include "server/cluster/primary.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "accounts/networks.h"
#include "base/text.h"
#include "catalog/mirror.h"
#include "server/cluster/protocol.h"

typedef struct held_request {
    primary *primary;
    http_request *request;
    TAILQ_ENTRY(held_request) link;
} held_request;

struct primary {
    primary_options options;
    uv_async_t changed; /* Signalled by whichever thread changes the catalog. */
    uv_timer_t timer;   /* Runs while any request is held. */
    TAILQ_HEAD(, held_request) requests;
    bool stopped;
};

/* Holding */

static void resume(held_request *h) {
    primary *p = h->primary;
    http_request *request = h->request;
    TAILQ_REMOVE(&p->requests, h, link);
    free(h);
    if (TAILQ_EMPTY(&p->requests)) uv_timer_stop(&p->timer);
    p->options.resume(p->options.context, request);
}

static void resume_all(primary *p) {
    for (held_request *h = TAILQ_FIRST(&p->requests), *next; h; h = next) {
        next = TAILQ_NEXT(h, link);
        resume(h);
    }
}

static void on_abandon(http_request *request, const error *why) {
    (void)why;
    resume(request->context);
}

static void on_timer(uv_timer_t *timer) { resume_all(timer->data); }
static void on_changed(uv_async_t *changed) { resume_all(changed->data); }
static void on_catalog(void *context) { uv_async_send(&((primary *)context)->changed); }

static bool is_latest(slice written, const catalog *c) {
    int64_t revision;
    return text_to_i64(written, &revision) && revision == catalog_revision(c);
}

static bool has_latest(const http_request *request, const catalog *c) {
    const slice name = SLICE("after=");
    return slice_starts_with(request->query, name) && is_latest(slice_tail(request->query, name.len), c);
}

bool primary_hold(primary *p, http_request *request) {
    if (!p || p->stopped || request->relay != RELAY_FOLLOWER) return false;
    if (!slice_equal(request->path, SLICE(CLUSTER_SETTINGS_PATH)) || !has_latest(request, p->options.catalog))
        return false;
    held_request *h = malloc(sizeof *h);
    if (!h) return false;
    *h = (held_request){.primary = p, .request = request};
    request->context = h;
    request->on_abandon = on_abandon;
    if (TAILQ_EMPTY(&p->requests)) uv_timer_start(&p->timer, on_timer, CLUSTER_SETTINGS_HOLD_NS / MILLISECOND_NS, 0);
    TAILQ_INSERT_TAIL(&p->requests, h, link);
    return true;
}

/* Opening and closing */

bool primary_open(const primary_options *options, primary **out, error *err) {
    if (!mirror_create_identity(options->catalog, err)) return false;
    primary *p = calloc(1, sizeof *p);
    if (!p) return error_no_memory(err);
    int status = uv_async_init(options->loop, &p->changed, on_changed);
    if (status < 0) {
        free(p);
        return error_fail(err, ERR_IO, "cannot wait for changes of the settings: %s", uv_strerror(status));
    }
    p->options = *options;
    TAILQ_INIT(&p->requests);
    uv_timer_init(options->loop, &p->timer);
    p->changed.data = p->timer.data = p;
    uv_unref((uv_handle_t *)&p->changed);
    catalog_listen(options->catalog, on_catalog, p);
    *out = p;
    return true;
}

void primary_stop(primary *p) {
    if (!p) return;
    p->stopped = true;
    resume_all(p);
}

static void on_timer_closed(uv_handle_t *timer) { free(timer->data); }
static void on_async_closed(uv_handle_t *changed) {
    uv_close((uv_handle_t *)&((primary *)changed->data)->timer, on_timer_closed);
}

void primary_close(primary *p) {
    if (!p) return;
    assert(TAILQ_EMPTY(&p->requests));
    catalog_listen(p->options.catalog, NULL, NULL);
    uv_close((uv_handle_t *)&p->changed, on_async_closed);
}

/* Requests */

/* Compares the hashes, so that the time that it takes says nothing about either secret. */
static bool secrets_are_equal(slice a, slice b) {
    unsigned char hashes[2][crypto_hash_sha256_BYTES];
    crypto_hash_sha256(hashes[0], (const unsigned char *)a.ptr, a.len);
    crypto_hash_sha256(hashes[1], (const unsigned char *)b.ptr, b.len);
    return sodium_memcmp(hashes[0], hashes[1], sizeof hashes[0]) == 0;
}

bool primary_recognise(const primary *p, http_request *request, error *err) {
    slice secret = http_header(request, CLUSTER_HEADER_SECRET);
    if (secret.len == 0) return true;
    if (!p)
        return error_fail(err, ERR_INVALID, "this server is no primary: that has --cluster-secret, and no --primary");
    if (!secrets_are_equal(secret, slice_of(p->options.secret)))
        return error_fail(err, ERR_INVALID, "the follower's --cluster-secret is not the primary's");

    slice client = http_header(request, CLUSTER_HEADER_CLIENT);
    request->relay = client.len ? RELAY_FORWARDED : RELAY_FOLLOWER;
    if (client.len == 0) return true;
    ip_address address;
    if (ip_address_parse(client, &address)) ip_address_format(request->peer, &address);
    request->secure = slice_equal(http_header(request, CLUSTER_HEADER_SCHEME), SLICE("https"));
    request->via_trusted_proxy = false;
    return true;
}

/* A reply with the settings is not marked here, since get_settings gives it the revision of what it holds. */
void primary_mark_answer(const primary *p, http_request *request) {
    char scratch[TEXT_NUMBER_MAX];
    if (p && request->relay == RELAY_FORWARDED)
        http_add_header(request, CLUSTER_HEADER_REVISION, text_from_i64(scratch, catalog_revision(p->options.catalog)));
}

static bool get_settings(route_call *call, error *err) {
    int64_t revision = catalog_revision(call->catalog);
    slice after;
    if (!route_param(call, "after", &after, err)) return false;
    if (is_latest(after, call->catalog)) {
        call->status = 204;
    } else if (!catalog_dump_write(call->catalog, &call->json, &revision, err)) {
        return false;
    }
    route_add_header(call, CLUSTER_HEADER_REVISION, "%" PRId64, revision);
    return true;
}

static const route routes[] = {
    {"GET", CLUSTER_SETTINGS_PATH, ACCESS_ADMIN, SCOPE_SERVER, get_settings, .for_followers = true}};

const route_table primary_routes = {routes, COUNT(routes)};
