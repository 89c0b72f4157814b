#include "cli/demo/demo.h"

#include <stdlib.h>

#include "base/logger.h"
#include "base/mutex.h"
#include "cli/demo/shop.h"
#include "ingest/local_export.h"

/* The limit on the three requests together. They must fit in the least memory that a server may have. */
#define BATCH_BYTES (3 * MIB)
/* Real senders report a span once it has ended, and the shop does as it starts; so the shop stays behind. */
#define LAG_NS (4 * SECOND_NS)

struct demo {
    server *server;
    shop *shop;
    buffer requests[SIGNAL_COUNT];
    pthread_t thread;
    mutex lock;
    pthread_cond_t stopped;
    bool running; /* The thread exists, and has not been told to stop. The lock guards this. */
};

static size_t pending_bytes(const demo *d) {
    size_t bytes = 0;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) bytes += d->requests[signal].len;
    return bytes;
}

/* What the server does not take is lost, as from a sender that gives up. */
static bool send_pending(demo *d, error *err) {
    bool ok = true;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        buffer *request = &d->requests[signal];
        ok =
            ok && buffer_ok(request, err) && local_export(server_ingest(d->server), signal, buffer_slice(request), err);
        buffer_clear(request);
    }
    return ok;
}

static bool catch_up(demo *d, error *err) {
    while (shop_step(d->shop, clock_wall_ns() - LAG_NS, d->requests)) {
        if (pending_bytes(d) >= BATCH_BYTES && !send_pending(d, err)) return false;
    }
    return send_pending(d, err);
}

/* Returns false once the demo has been told to stop. */
static bool pause_a_second(demo *d) {
    int64_t deadline_ns = clock_steady_ns() + SECOND_NS;
    mutex_lock(&d->lock);
    while (d->running && mutex_wait_until(&d->lock, &d->stopped, deadline_ns)) continue;
    bool running = d->running;
    mutex_unlock(&d->lock);
    return running;
}

static void *run_shop(void *context) {
    error err;
    for (bool was_ok = true; pause_a_second(context);) {
        bool is_ok = catch_up(context, &err);
        if (was_ok && !is_ok) log_warn("the demo's telemetry is being refused: %s", err.message);
        was_ok = is_ok;
    }
    return NULL;
}

static bool start(demo *d, error *err) {
    if (!d->shop) return error_no_memory(err);
    if (!catch_up(d, err)) return false;
    d->running = true;
    int code = pthread_create(&d->thread, NULL, run_shop, d);
    if (code == 0) return true;
    d->running = false;
    return error_fail(err, ERR_IO, "cannot start a thread: %s", strerror(code));
}

bool demo_start(server *s, demo **out, error *err) {
    demo *d = malloc(sizeof *d);
    if (!d) return error_no_memory(err);
    *d = (demo){
        .server = s,
        .shop = shop_create(clock_wall_ns()),
        .lock = MUTEX_INITIALIZER,
        .stopped = PTHREAD_COND_INITIALIZER,
    };
    if (!start(d, err)) {
        demo_stop(d);
        return error_wrap(err, "--demo");
    }
    *out = d;
    return true;
}

void demo_stop(demo *d) {
    if (!d) return;
    mutex_lock(&d->lock);
    bool was_running = d->running;
    d->running = false;
    pthread_cond_signal(&d->stopped);
    mutex_unlock(&d->lock);
    if (was_running) pthread_join(d->thread, NULL);
    shop_destroy(d->shop);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) buffer_free(&d->requests[signal]);
    free(d);
}
