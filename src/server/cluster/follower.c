#include "server/cluster/follower.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "accounts/guard.h"
#include "base/logger.h"
#include "base/mutex.h"
#include "catalog/mirror.h"
#include "server/cluster/link.h"
#include "server/cluster/protocol.h"

/* Past the time that the primary may hold a request, silence means that it is gone. */
#define SILENCE_NS (5 * SECOND_NS)
#define RETRY_MIN_NS (250 * MILLISECOND_NS)
#define RETRY_MAX_NS (4 * SECOND_NS)
/* How long a change's answer waits for the copy to have it. */
#define CATCH_UP_NS (5 * SECOND_NS)
/* Each forwarded request holds a thread for queries, so a primary that hangs must not get them all. */
#define FORWARDS_MAX 16

struct follower {
    const char *url, *secret;
    catalog *catalog;
    accounts *accounts; /* NULL until the thread runs. */
    primary_link *link; /* Only the thread uses this. A forwarded request makes a link of its own. */
    pthread_t thread;
    cancel stop;
    atomic_bool cut_off;
    atomic_uint forwards; /* Forwarded requests that are under way. */

    /* The lock guards the fields below. The thread alone writes `revision`, so it may read that without the lock. */
    mutex lock;
    pthread_cond_t changed; /* Signalled when one of those fields, or `stop`, has changed. */
    int64_t revision;       /* The primary's revision that the copy has, or 0 until one has come. */
    bool retry_now;         /* The primary has just answered a forwarded request, so the thread should not wait. */
};

/* The copy */

static bool apply(follower *f, slice text, int64_t revision, error *err) {
    arena memory = {0};
    catalog_dump settings;
    bool ok = catalog_dump_parse(text, &memory, &settings, err) && mirror_apply(f->catalog, &settings, err);
    arena_free(&memory);
    /* Even a failure may have changed part of the catalog. The first error is the one to keep. */
    error later;
    if (f->accounts && !accounts_refresh(f->accounts, ok ? err : &later)) return false;
    if (!ok) return false;
    mutex_lock(&f->lock);
    f->revision = revision;
    pthread_cond_broadcast(&f->changed);
    mutex_unlock(&f->lock);
    return true;
}

/* Returns when the primary has other settings than the copy, or has held the request for long enough. */
static bool synchronise(follower *f, error *err) {
    char query[40];
    int64_t known = f->cut_off ? 0 : f->revision; /* With 0, a primary that is back answers at once. */
    snprintf(query, sizeof query, "after=%" PRId64, known);
    link_request request = {
        .method = "GET",
        .path = SLICE(CLUSTER_SETTINGS_PATH),
        .query = slice_of(query),
        .stall_ns = SILENCE_NS + (known ? CLUSTER_SETTINGS_HOLD_NS : 0),
        .cancel = &f->stop,
        .is_woken = true,
    };
    buffer body = {0};
    link_reply reply = {.body = &body};
    bool ok = link_call(f->link, &request, &reply, err);
    if (ok && reply.status != 204) ok = apply(f, buffer_slice(&body), reply.revision, err);
    buffer_free(&body);
    return ok;
}

/* Records whether the primary has answered, and logs that if it is news. `failure` is NULL if it has. */
static void log_change_of_state(follower *f, const error *failure) {
    if (atomic_exchange(&f->cut_off, failure != NULL) == (failure != NULL)) return;
    if (failure) {
        log_warn("cannot get the settings from the primary, so the last ones hold: %s", failure->message);
    } else {
        log_info("the primary is back");
    }
}

static void sleep_until(follower *f, int64_t until_ns) {
    mutex_lock(&f->lock);
    while (!f->retry_now && !f->stop.requested && mutex_wait_until(&f->lock, &f->changed, until_ns)) continue;
    f->retry_now = false;
    mutex_unlock(&f->lock);
}

static void *follow(void *context) {
    follower *f = context;
    pthread_setname_np(pthread_self(), "follower");
    for (int64_t retry_ns = RETRY_MIN_NS; !f->stop.requested;) {
        error err;
        int64_t before = f->revision;
        int64_t began_ns = clock_steady_ns();
        bool ok = synchronise(f, &err);
        if (f->stop.requested) break;
        log_change_of_state(f, ok ? NULL : &err);
        retry_ns = ok ? RETRY_MIN_NS : MIN(2 * retry_ns, RETRY_MAX_NS);
        if (f->revision == before) sleep_until(f, began_ns + retry_ns);
    }
    return NULL;
}

static bool get_first_copy(follower *f, error *err) {
    if (!f->link) return error_no_memory(err);
    if (synchronise(f, err)) return true;
    if (err->kind != ERR_BUSY) return false;
    if (!mirror_is_complete(f->catalog)) return error_wrap(err, "a follower's first start needs it");
    log_change_of_state(f, err);
    return true;
}

bool follower_open(const char *url, const char *secret, catalog *c, follower **out, error *err) {
    follower *f = malloc(sizeof *f);
    if (!f) return error_no_memory(err);
    *f = (follower){
        .url = url,
        .secret = secret,
        .catalog = c,
        .link = link_create(url, secret),
        .stop.deadline_ns = NEVER_NS,
    };
    mutex_init(&f->lock);
    pthread_cond_init(&f->changed, NULL);
    mirror_begin(c);
    if (!get_first_copy(f, err)) {
        follower_close(f);
        return error_wrap(err, "--primary");
    }
    *out = f;
    return true;
}

bool follower_start(follower *f, accounts *a, error *err) {
    assert(a && !f->accounts);
    f->accounts = a;
    int cause = pthread_create(&f->thread, NULL, follow, f);
    if (cause == 0) return true;
    f->accounts = NULL;
    return error_fail(err, ERR_IO, "cannot start the thread that follows the primary: %s", strerror(cause));
}

void follower_close(follower *f) {
    if (!f) return;
    assert(f->forwards == 0);
    if (f->accounts) {
        mutex_lock(&f->lock);
        cancel_request(&f->stop);
        pthread_cond_broadcast(&f->changed);
        mutex_unlock(&f->lock);
        link_wake(f->link);
        pthread_join(f->thread, NULL);
    }
    link_destroy(f->link);
    pthread_cond_destroy(&f->changed);
    mutex_destroy(&f->lock);
    free(f);
}

bool follower_is_cut_off(const follower *f) { return f->cut_off; }

/* Forwarding */

/* Waits a while for the copy to reach a revision, so that the caller's next request finds their new login, or their new
 * dashboard. */
static void await_revision(follower *f, int64_t revision) {
    int64_t until_ns = clock_steady_ns() + CATCH_UP_NS;
    mutex_lock(&f->lock);
    if (f->revision < revision) {
        f->retry_now = true;
        pthread_cond_broadcast(&f->changed);
    }
    while (f->revision < revision && mutex_wait_until(&f->lock, &f->changed, until_ns)) continue;
    mutex_unlock(&f->lock);
}

static bool pass_headers(const primary_link *l, route_call *call, error *err) {
    static const char *const names[] = {"Set-Cookie", "Location", "Content-Disposition", "Retry-After",
                                        ROUTE_WARNING_HEADER};
    /* For 503, the dispatcher adds headers of its own. */
    for (size_t i = 0; call->status != 503 && i < COUNT(names); i++) {
        const char *text = link_reply_header(l, names[i]);
        if (text) route_add_header(call, names[i], "%s", text);
    }
    const char *type = link_reply_header(l, "Content-Type");
    if (type) call->content_type = arena_dup(&call->head_memory, type, strlen(type) + 1);
    if (!call->content_type) return error_no_memory(err);
    return true;
}

/* The caller's token or cookie goes along, and the primary judges it again. Only this server can tell where a browser's
 * request came from and whom a proxy has logged in, so the primary takes its word on those. */
static bool relay(follower *f, primary_link *l, route_call *call, error *err) {
    const http_request *request = call->request;
    const link_header headers[] = {
        {"Authorization", http_header(request, "authorization")},
        {"Cookie", http_header(request, "cookie")},
        {"Content-Type", http_header(request, "content-type")},
        {"If-Match", http_header(request, "if-match")},
        {CLUSTER_HEADER_CLIENT, slice_of(request->peer[0] ? request->peer : "::")},
        {CLUSTER_HEADER_SCHEME, slice_of(guard_is_https(f->accounts, request) ? "https" : "http")},
        {GUARD_USER_HEADER, slice_of(call->caller.proof == PROOF_PROXY ? call->caller.email : "")},
    };
    link_request forwarded = {
        .method = call->route->method,
        .path = request->path,
        .query = request->query,
        .headers = headers,
        .header_count = COUNT(headers),
        .body = call->body,
        .cancel = call->cancel,
    };
    link_reply reply = {.body = call->out};
    if (!link_call(l, &forwarded, &reply, err)) {
        if (err->kind == ERR_INVALID) err->kind = ERR_BUSY; /* It is no fault of the caller's. */
        return error_wrap(err, "this needs the primary server");
    }
    call->status = reply.status;
    if (strcmp(forwarded.method, "GET") != 0) await_revision(f, reply.revision);
    return pass_headers(l, call, err);
}

static bool relay_on_new_link(follower *f, route_call *call, error *err) {
    primary_link *l = link_create(f->url, f->secret);
    if (!l) return error_no_memory(err);
    bool ok = relay(f, l, call, err);
    link_destroy(l);
    return ok;
}

bool follower_forward(follower *f, route_call *call, error *err) {
    bool ok;
    if (atomic_fetch_add(&f->forwards, 1) < FORWARDS_MAX) {
        ok = relay_on_new_link(f, call, err);
    } else {
        ok = error_fail(err, ERR_BUSY, "too many requests are waiting for the primary server; try again");
    }
    atomic_fetch_sub(&f->forwards, 1);
    return ok;
}
