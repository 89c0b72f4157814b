#include "pages/slow_queries.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "harness/samples.h"

/* There is one client for each core of the machine that Pintail is made for. */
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
    slow_client *client = context;
    const target *t = client->loader.target;
    client->ok =
        target_client_open(t->url, options_headers(t->options), COMPRESS_NONE, &client->loader.client, &client->why);
    while (client->ok) {
        double elapsed_ms;
        client->ok = page_loader_load(&client->loader, 0, &elapsed_ms, &client->why);
        if (client->ok) samples_add(&client->samples, elapsed_ms);
        if (atomic_load(&client->group->stopping)) break;
    }
    target_client_close(client->loader.client);
    return NULL;
}

bool slow_queries_start(target *t, request_list *logs, slow_queries **out, error *err) {
    slow_queries *group = calloc(1, sizeof *group);
    *out = group;
    if (!group) return error_no_memory(err);
    for (; group->started < CLIENTS; group->started++) {
        slow_client *client = &group->clients[group->started];
        client->group = group;
        client->loader.target = t;
        client->loader.acknowledged = logs;
        pages_slow(logs, &client->loader.list);
        if (pthread_create(&client->thread, NULL, run_client, client) != 0) {
            error_set(err, ERR_LIMIT, "cannot start a thread");
            double unused_ms;
            return slow_queries_finish(group, false, &unused_ms, err);
        }
    }
    return true;
}

static bool verify_client(slow_client *client, error *err) {
    if (!client->ok) {
        *err = client->why;
        return false;
    }
    if (!page_loader_verify(&client->loader, err)) return false;
    const page_outcome *outcome = &client->loader.outcomes[0];
    if (!verdict_check(outcome->verdict, err)) return error_wrap(err, "%s", outcome->problem.message);
    return true;
}

bool slow_queries_finish(slow_queries *group, bool ok, double *median_ms, error *err) {
    atomic_store(&group->stopping, true);
    buffer samples = {0};
    for (slow_client *client = group->clients; client < group->clients + group->started; client++) {
        pthread_join(client->thread, NULL);
        ok = ok && verify_client(client, err);
        buffer_append(&samples, buffer_slice(&client->samples));
        buffer_free(&client->samples);
        page_loader_free(&client->loader);
    }
    *median_ms = samples_percentile(&samples, 50);
    buffer_free(&samples);
    free(group);
    return ok;
}
