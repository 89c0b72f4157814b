/* Moves the shop on step by step: it starts instances, draws visits and jobs, and collects what they write. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/demo/shop_internal.h"

static void put_host(unsigned number, buffer *out) {
    char name[32];
    snprintf(name, sizeof name, "node-%02u", number + 1);
    synth_put_string(out, RESOURCE_ATTRIBUTE, "host.name", name);
    synth_put_string(out, RESOURCE_ATTRIBUTE, "cloud.region", "eu-central-1");
    synth_put_string(out, RESOURCE_ATTRIBUTE, "deployment.environment.name", "production");
}

static void start_instance(shop *s, shop_instance *in, const char *version) {
    *in = (shop_instance){
        .service = in->service,
        .number = in->number,
        .host = in->host,
        .version = version,
        .started_ns = s->at_ns,
        .resource = in->resource,
        .spans = in->spans,
        .logs = in->logs,
    };
    char text[64];
    buffer *out = &in->resource;
    buffer_clear(out);
    snprintf(text, sizeof text, "%s-%u", FLEET_SERVICE_NAMES[in->service], in->number);
    synth_put_string(out, RESOURCE_ATTRIBUTE, "service.name", FLEET_SERVICE_NAMES[in->service]);
    synth_put_string(out, RESOURCE_ATTRIBUTE, "service.version", version);
    synth_put_string(out, RESOURCE_ATTRIBUTE, "service.instance.id", text);
    synth_put_string(out, RESOURCE_ATTRIBUTE, "telemetry.sdk.language", "java");
    put_host(in->host, out);
    snprintf(text, sizeof text, "version %s started in {n} ms", version);
    shop_log(s, in, SEVERITY_INFO, text, s->at_ns);
}

shop *shop_create(int64_t start_ns) {
    shop *s = calloc(1, sizeof *s);
    if (!s) return NULL;
    s->start_ns = start_ns;
    s->at_ns = s->measured_ns = s->next_visit_ns = -STORY_HISTORY_NS;
    for (unsigned i = 0; i < FLEET_RESOURCES; i++) {
        s->instances[i].service = i / FLEET_INSTANCES;
        s->instances[i].number = i % FLEET_INSTANCES;
        s->instances[i].host = i % SHOP_HOSTS;
    }
    for (unsigned i = 0; i < SHOP_HOSTS; i++) {
        synth_put_string(&s->hosts[i].resource, RESOURCE_ATTRIBUTE, "service.name", "host-agent");
        put_host(i, &s->hosts[i].resource);
    }
    return s;
}

void shop_destroy(shop *s) {
    if (!s) return;
    for (shop_instance *in = s->instances; in < s->instances + FLEET_RESOURCES; in++) {
        buffer_free(&in->resource);
        buffer_free(&in->spans);
        buffer_free(&in->logs);
    }
    for (size_t i = 0; i < SHOP_HOSTS; i++) buffer_free(&s->hosts[i].resource);
    free(s);
}

/* Charts of the longer ranges have wider buckets, and need fewer points. Each interval divides the one before it. */
static int64_t metric_interval_ns(int64_t at_ns) {
    if (at_ns < -6 * HOUR_NS) return 4 * MINUTE_NS;
    if (at_ns < -HOUR_NS) return MINUTE_NS;
    return 10 * SECOND_NS;
}

static operation_id draw_visit(shop *s) {
    double left = rng_unit(&s->random);
    for (operation_id id = 0; id < OPERATION_COUNT; id++) {
        left -= OPERATIONS[id].share;
        if (left < 0) return id;
    }
    return VIEW_HOME;
}

static void run_traffic(shop *s, int64_t end_ns) {
    while (s->next_visit_ns < end_ns) {
        shop_trace(s, draw_visit(s), s->next_visit_ns);
        s->next_visit_ns += (int64_t)(-log(1 - rng_unit(&s->random)) / story_traffic(s->next_visit_ns) * SECOND_NS);
    }
    for (operation_id id = 0; id < OPERATION_COUNT; id++) {
        int64_t period_ns = (int64_t)OPERATIONS[id].period_s * SECOND_NS;
        if (!period_ns) continue;
        int64_t late_ns = (s->at_ns + STORY_HISTORY_NS) % period_ns;
        for (int64_t due_ns = s->at_ns + (late_ns ? period_ns - late_ns : 0); due_ns < end_ns; due_ns += period_ns)
            shop_trace(s, id, due_ns);
    }
}

static void deliver(const shop_instance *in, buffer *records, buffer *request) {
    request->failed |= records->failed || in->resource.failed;
    if (records->len == 0) return;
    synth_envelope begun = synth_begin_envelope(buffer_slice(&in->resource), "com.shop", request);
    buffer_append(request, buffer_slice(records));
    synth_end_envelope(begun, request);
    buffer_clear(records);
}

bool shop_step(shop *s, int64_t until_ns, buffer requests[static SIGNAL_COUNT]) {
    int64_t interval_ns = metric_interval_ns(s->at_ns);
    int64_t end_ns = s->at_ns + (s->at_ns < -MINUTE_NS ? interval_ns : SECOND_NS);
    if (s->start_ns + end_ns > until_ns) return false;
    shop_instance *const instances_end = s->instances + FLEET_RESOURCES;
    for (shop_instance *in = s->instances; in < instances_end; in++) {
        const char *version = story_version(in->service, in->number, s->at_ns);
        if (version != in->version) start_instance(s, in, version);
        if (story_leak(in->service, in->number, s->at_ns) > 0.3)
            shop_log(s, in, SEVERITY_WARN, "payments-pool - connection {id} was never returned; is there a leak?",
                     s->at_ns + (int64_t)rng_below(&s->random, end_ns - s->at_ns));
    }
    run_traffic(s, end_ns);
    for (shop_instance *in = s->instances; in < instances_end; in++) {
        deliver(in, &in->spans, &requests[SIGNAL_SPANS]);
        deliver(in, &in->logs, &requests[SIGNAL_LOGS]);
    }
    s->at_ns = end_ns;
    if (s->at_ns - s->measured_ns >= interval_ns) {
        shop_measure(s, &requests[SIGNAL_METRICS]);
        s->measured_ns = s->at_ns;
    }
    return true;
}
