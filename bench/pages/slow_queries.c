#include "pages/slow_queries.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "harness/samples.h"

/* One for each core of the machine that Pintail is made for. */
#define ASKERS 2

typedef struct {
    crowd *crowd;
    pthread_t thread;
    prober prober;
    buffer samples;
    bool ok;
    error why;
} asker;

struct crowd {
    atomic_bool stopping;
    size_t started;
    asker askers[ASKERS];
};

static void *run_asker(void *context) {
    asker *a = context;
    const target *t = a->prober.target;
    a->ok = client_open(t->url, options_headers(t->options), COMPRESS_NONE, &a->prober.client, &a->why);
    while (a->ok) {
        double elapsed_ms;
        a->ok = probe_load(&a->prober, 0, &elapsed_ms, &a->why);
        if (a->ok) samples_add(&a->samples, elapsed_ms);
        if (atomic_load(&a->crowd->stopping)) break;
    }
    client_close(a->prober.client);
    return NULL;
}

bool crowd_start(target *t, ledger *logs, crowd **out, error *err) {
    crowd *c = *out = calloc(1, sizeof *c);
    if (!c) return error_no_memory(err);
    for (; c->started < ASKERS; c->started++) {
        asker *a = &c->askers[c->started];
        a->crowd = c;
        a->prober.target = t;
        a->prober.ledger = logs;
        pages_slow(logs, &a->prober.list);
        if (pthread_create(&a->thread, NULL, run_asker, a) != 0)
            return crowd_finish(c, error_fail(err, ERR_LIMIT, "cannot start a thread"), &(double){0}, err);
    }
    return true;
}

static bool judge(asker *a, error *err) {
    if (!a->ok) *err = a->why;
    if (!a->ok || !probe_audit(&a->prober, err)) return false;
    const probe_finding *finding = &a->prober.findings[0];
    return probe_check_verdict(finding->verdict, err) || error_wrap(err, "%s", finding->problem.message);
}

bool crowd_finish(crowd *c, bool ok, double *median_ms, error *err) {
    atomic_store(&c->stopping, true);
    buffer samples = {0};
    for (asker *a = c->askers; a < c->askers + c->started; a++) {
        pthread_join(a->thread, NULL);
        ok = ok && judge(a, err);
        buffer_append(&samples, buffer_slice(&a->samples));
        buffer_free(&a->samples);
        probe_free(&a->prober);
    }
    *median_ms = samples_percentile(&samples, 50);
    buffer_free(&samples);
    free(c);
    return ok;
}
