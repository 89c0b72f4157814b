#include "pages/slow_queries.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "harness/samples.h"

/* One for each core of the machine that Pintail is made for. */
#define CLIENTS 2

typedef struct {
    slow_queries *group;
    pthread_t thread;
    page_loader loader;
    buffer samples;
    bool ok;
    error why;
} slow_client;

struct slow_queries {
    atomic_bool stopping;
    size_t started;
    slow_client clients[CLIENTS];
};

static void *run_client(void *context) {
    slow_client *a = context;
    const target *t = a->loader.target;
    a->ok = target_client_open(t->url, options_headers(t->options), COMPRESS_NONE, &a->loader.client, &a->why);
    while (a->ok) {
        double elapsed_ms;
        a->ok = page_loader_load(&a->loader, 0, &elapsed_ms, &a->why);
        if (a->ok) samples_add(&a->samples, elapsed_ms);
        if (atomic_load(&a->group->stopping)) break;
    }
    target_client_close(a->loader.client);
    return NULL;
}

bool slow_queries_start(target *t, request_list *logs, slow_queries **out, error *err) {
    slow_queries *c = *out = calloc(1, sizeof *c);
    if (!c) return error_no_memory(err);
    for (; c->started < CLIENTS; c->started++) {
        slow_client *a = &c->clients[c->started];
        a->group = c;
        a->loader.target = t;
        a->loader.acknowledged = logs;
        pages_slow(logs, &a->loader.list);
        if (pthread_create(&a->thread, NULL, run_client, a) != 0)
            return slow_queries_finish(c, error_fail(err, ERR_LIMIT, "cannot start a thread"), &(double){0}, err);
    }
    return true;
}

static bool verify_client(slow_client *a, error *err) {
    if (!a->ok) *err = a->why;
    if (!a->ok || !page_loader_verify(&a->loader, err)) return false;
    const page_outcome *outcome = &a->loader.outcomes[0];
    return verdict_check(outcome->verdict, err) || error_wrap(err, "%s", outcome->problem.message);
}

bool slow_queries_finish(slow_queries *c, bool ok, double *median_ms, error *err) {
    atomic_store(&c->stopping, true);
    buffer samples = {0};
    for (slow_client *a = c->clients; a < c->clients + c->started; a++) {
        pthread_join(a->thread, NULL);
        ok = ok && verify_client(a, err);
        buffer_append(&samples, buffer_slice(&a->samples));
        buffer_free(&a->samples);
        page_loader_free(&a->loader);
    }
    *median_ms = samples_percentile(&samples, 50);
    buffer_free(&samples);
    free(c);
    return ok;
}
