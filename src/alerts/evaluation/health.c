#include "alerts/evaluation/health.h"

#include <math.h>

/* This holds days of refusals if every round has one cause, or hours if it has all. */
#define EVENTS_MAX 8192

static void sample_refusals(server_health *h, const alerts_options *server, int64_t now_ns, bool counted) {
    const char *cause;
    uint64_t total;
    for (size_t i = 0; i < ALERTS_CAUSES_MAX && server->refusals_at(server->context, i, &cause, &total); i++) {
        refusal_event event = {.time_ns = now_ns, .cause = cause, .count = total - h->totals[i]};
        h->totals[i] = total;
        if (counted && event.count) BUFFER_PUSH(&h->refused, event);
    }
    if (h->refused.failed) buffer_free(&h->refused);
    if (BUFFER_COUNT(&h->refused, refusal_event) < EVENTS_MAX) return;
    size_t dropped_bytes = EVENTS_MAX / 4 * sizeof(refusal_event);
    buffer_remove(&h->refused, 0, dropped_bytes);
}

void health_sample(server_health *h, const alerts_options *server, int64_t now_ns, int64_t max_gap_ns) {
    engine_stats stats = {0};
    server->engine->ops->stats(server->engine, &stats);
    h->writable = stats.writable;
    h->losses = stats.losses;
    h->problem = stats.problem;
    h->reserved_bytes = server->disk_min_free_bytes;
    if (!fs_space(server->data_dir, &h->disk_bytes, &h->free_bytes, &(error){0})) h->disk_bytes = h->free_bytes = 0;
    sample_refusals(h, server, now_ns, now_ns - h->sampled_ns <= max_gap_ns);
    h->sampled_ns = now_ns;
}

bool health_copy(const server_health *h, server_health *out) {
    *out = *h;
    out->refused = (buffer){0};
    return buffer_append(&out->refused, buffer_slice(&h->refused));
}

void health_free(server_health *h) { buffer_free(&h->refused); }

double health_disk_percent(const server_health *h) {
    if (!h->writable) return 100;
    size_t usable_bytes = h->free_bytes - MIN(h->reserved_bytes, h->free_bytes);
    return h->disk_bytes ? 100 - 100 * (double)usable_bytes / (double)h->disk_bytes : NAN;
}
