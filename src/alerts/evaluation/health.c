#include "alerts/evaluation/health.h"

#include <math.h>

/* Days of one cause in every round, or hours of all. */
#define EVENTS_MAX 8192

static void sample_refusals(server_health *v, const alerts_options *server, int64_t now_ns, bool counted) {
    const char *cause;
    uint64_t total;
    for (size_t i = 0; i < ALERTS_CAUSES_MAX && server->refusals_at(server->context, i, &cause, &total); i++) {
        refusal_event event = {now_ns, cause, total - v->totals[i]};
        v->totals[i] = total;
        if (counted && event.count) BUFFER_PUSH(&v->refused, event);
    }
    if (v->refused.failed) buffer_free(&v->refused);
    if (BUFFER_COUNT(&v->refused, refusal_event) < EVENTS_MAX) return;
    size_t dropped_bytes = EVENTS_MAX / 4 * sizeof(refusal_event);
    v->refused.len -= dropped_bytes;
    memmove(v->refused.data, v->refused.data + dropped_bytes, v->refused.len);
}

void health_sample(server_health *v, const alerts_options *server, int64_t now_ns, int64_t max_gap_ns) {
    engine_stats stats = {0};
    server->engine->ops->stats(server->engine, &stats);
    v->writable = stats.writable;
    v->losses = stats.losses;
    v->problem = stats.problem;
    v->reserved_bytes = server->disk_min_free_bytes;
    if (!fs_space(server->data_dir, &v->disk_bytes, &v->free_bytes, &(error){0})) v->disk_bytes = v->free_bytes = 0;
    sample_refusals(v, server, now_ns, now_ns - v->sampled_ns <= max_gap_ns);
    v->sampled_ns = now_ns;
}

bool health_copy(const server_health *v, server_health *out) {
    *out = *v;
    out->refused = (buffer){0};
    return buffer_append(&out->refused, buffer_slice(&v->refused));
}

void health_free(server_health *v) { buffer_free(&v->refused); }

double health_disk_percent(const server_health *v) {
    if (!v->writable) return 100;
    size_t usable_bytes = v->free_bytes - MIN(v->reserved_bytes, v->free_bytes);
    return v->disk_bytes ? 100 - 100 * (double)usable_bytes / (double)v->disk_bytes : NAN;
}
