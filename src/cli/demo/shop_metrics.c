/* Writes the metrics of the Java SDK and of the Collector's host receiver, under their standard names. Those of
 * requests count the spans that were sent; the rest follow the story's traffic and its leak. */
#include <math.h>

#include "cli/demo/shop_internal.h"

#define HOST_CORES 4
#define HOST_MEMORY_BYTES (8.0 * GIB)
#define HOST_DISK_BYTES (80.0 * GIB)
#define HEAP_BYTES (512.0 * MIB)

enum { HISTOGRAM_COUNT = 4, HISTOGRAM_SUM = 5, HISTOGRAM_BUCKETS = 6, HISTOGRAM_BOUNDS = 7 };
enum { HISTOGRAM_EXEMPLAR = 8, HISTOGRAM_ATTRIBUTE = 9 };
enum { EXEMPLAR_TIME = 2, EXEMPLAR_DOUBLE = 3, EXEMPLAR_SPAN_ID = 4, EXEMPLAR_TRACE_ID = 5 };

static const double DURATION_BOUNDS_S[SHOP_DURATION_BUCKETS - 1] = {0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25,
                                                                    0.5,   0.75, 1,     2.5,  5,     7.5, 10};

void shop_count_answer(shop_instance *in, operation_id route, int status, span_ids ids, int64_t at_ns,
                       int64_t duration_ns) {
    route_durations *d = &in->durations[route][status >= 500];
    double seconds = (double)duration_ns / SECOND_NS;
    size_t bucket = 0;
    while (bucket < COUNT(DURATION_BOUNDS_S) && seconds > DURATION_BOUNDS_S[bucket]) bucket++;
    d->buckets[bucket]++;
    d->count++;
    d->sum_s += seconds;
    if (seconds > d->slowest_s) {
        d->slowest_s = seconds;
        d->slowest_at_ns = at_ns;
        d->slowest = ids;
    }
    in->orders += route == CREATE_ORDER && status == 200;
}

typedef enum { GAUGE, COUNTER, UP_DOWN_COUNTER, HISTOGRAM } metric_kind;

/* Writes the metrics of one resource. */
typedef struct {
    shop *shop;
    buffer *out;
    int64_t started_ns;
    metric_kind kind;
    size_t metric, data;
} meter;

static void begin_metric(meter *m, metric_kind kind, const char *name, const char *unit, const char *description) {
    static const uint32_t data_fields[] = {
        [GAUGE] = METRIC_GAUGE, [COUNTER] = METRIC_SUM, [UP_DOWN_COUNTER] = METRIC_SUM, [HISTOGRAM] = METRIC_HISTOGRAM};
    m->kind = kind;
    m->metric = pb_begin(m->out, SCOPE_RECORD);
    pb_put_bytes(m->out, METRIC_NAME, slice_of(name));
    pb_put_bytes(m->out, METRIC_DESCRIPTION, slice_of(description));
    pb_put_bytes(m->out, METRIC_UNIT, slice_of(unit));
    m->data = pb_begin(m->out, data_fields[kind]);
    if (kind != GAUGE) pb_put_varint(m->out, SUM_TEMPORALITY, TEMPORALITY_CUMULATIVE);
    if (kind == COUNTER) pb_put_varint(m->out, SUM_MONOTONIC, true);
}

static void end_metric(meter *m) {
    pb_end(m->out, m->data);
    pb_end(m->out, m->metric);
}

static size_t begin_point(meter *m) {
    size_t point = pb_begin(m->out, DATA_POINT);
    if (m->kind != GAUGE) pb_put_fixed64(m->out, POINT_START, shop_wall_ns(m->shop, m->started_ns));
    pb_put_fixed64(m->out, POINT_TIME, shop_wall_ns(m->shop, m->shop->at_ns));
    return point;
}

/* `attributes` are keys and their values in turn, and then NULL. */
static void put_point_with(meter *m, double value, const char *const *attributes) {
    size_t point = begin_point(m);
    pb_put_double(m->out, POINT_DOUBLE, value >= 1000 ? round(value) : round(value * 1000) / 1000);
    for (; *attributes; attributes += 2) synth_put_string(m->out, POINT_ATTRIBUTE, attributes[0], attributes[1]);
    pb_end(m->out, point);
}

#define put_point(m, value, ...) put_point_with(m, value, (const char *const[]){__VA_ARGS__, NULL})

/* Writes a metric that has one series. */
static void put_metric(meter *m, metric_kind kind, const char *name, const char *unit, const char *description,
                       double value) {
    begin_metric(m, kind, name, unit, description);
    put_point(m, value, NULL);
    end_metric(m);
}

/* Returns a random factor near 1. */
static double jitter(shop *s) { return 0.9 + 0.2 * rng_unit(&s->random); }

/* Services. */

static void put_durations(meter *m, const operation *op, bool failed, route_durations *d) {
    buffer *out = m->out;
    size_t point = begin_point(m);
    pb_put_fixed64(out, HISTOGRAM_COUNT, d->count);
    pb_put_double(out, HISTOGRAM_SUM, d->sum_s);
    pb_put_bytes(out, HISTOGRAM_BUCKETS, SLICE_OF_OBJECT(d->buckets));
    pb_put_bytes(out, HISTOGRAM_BOUNDS, SLICE_OF_OBJECT(DURATION_BOUNDS_S));
    char method[OPERATION_METHOD_BYTES];
    synth_put_string(out, HISTOGRAM_ATTRIBUTE, "http.route", operation_split_route(op, method));
    synth_put_string(out, HISTOGRAM_ATTRIBUTE, "http.request.method", method);
    if (failed) synth_put_string(out, HISTOGRAM_ATTRIBUTE, "error.type", "_OTHER");
    if (d->slowest_s > 0) {
        size_t exemplar = pb_begin(out, HISTOGRAM_EXEMPLAR);
        pb_put_fixed64(out, EXEMPLAR_TIME, shop_wall_ns(m->shop, MIN(d->slowest_at_ns, m->shop->at_ns)));
        pb_put_double(out, EXEMPLAR_DOUBLE, d->slowest_s);
        pb_put_bytes(out, EXEMPLAR_SPAN_ID, SLICE_OF_OBJECT(d->slowest.span));
        pb_put_bytes(out, EXEMPLAR_TRACE_ID, SLICE_OF_OBJECT(d->slowest.trace));
        pb_end(out, exemplar);
    }
    d->slowest_s = 0;
    pb_end(out, point);
}

static void measure_requests(meter *m, shop_instance *in) {
    begin_metric(m, HISTOGRAM, "http.server.request.duration", "s", "How long requests took.");
    for (operation_id id = 0; id < OPERATION_COUNT; id++) {
        for (int failed = 0; failed < 2; failed++) {
            if (in->durations[id][failed].count) put_durations(m, &OPERATIONS[id], failed, &in->durations[id][failed]);
        }
    }
    end_metric(m);
    if (in->service == FLEET_CHECKOUT)
        put_metric(m, COUNTER, "shop.orders", "{order}", "Orders that were placed.", (double)in->orders);
}

/* Returns the cores that it uses. */
static double measure_instance(meter *m, shop_instance *in, double traffic, double seconds) {
    shop *s = m->shop;
    double leak = story_leak(in->service, in->number, s->measured_ns);
    double size = 1 + in->service * 7 % 5 / 4.0;
    double cores = (0.02 + 0.04 * size * traffic + 1.3 * leak * leak) * jitter(s);
    in->allocated_bytes += (uint64_t)(cores * seconds * 2 * MIB);
    double young_bytes = (double)(in->allocated_bytes % (96 * MIB));

    measure_requests(m, in);
    put_metric(m, GAUGE, "jvm.cpu.recent_utilization", "1", "The process's share of the host's cores.",
               cores / HOST_CORES);
    put_metric(m, UP_DOWN_COUNTER, "jvm.thread.count", "{thread}", "Threads that are alive.",
               round(28 + 6 * traffic * jitter(s) + 140 * pow(leak, 6)));
    begin_metric(m, UP_DOWN_COUNTER, "jvm.memory.used", "By", "Memory that the JVM uses.");
    put_point(m, HEAP_BYTES * (0.15 * size + 0.45 * leak) + young_bytes, "jvm.memory.type", "heap");
    put_point(m, size * 60 * MIB, "jvm.memory.type", "non_heap");
    end_metric(m);
    if (in->service == FLEET_PAYMENTS || in->service == FLEET_CHECKOUT) {
        double used = fmin(round((1 + traffic) * jitter(s) + leak * STORY_POOL_SIZE), STORY_POOL_SIZE);
        begin_metric(m, UP_DOWN_COUNTER, "db.client.connection.count", "{connection}", "Connections in the pool.");
        put_point(m, used, "db.client.connection.state", "used");
        put_point(m, STORY_POOL_SIZE - used, "db.client.connection.state", "idle");
        end_metric(m);
    }
    return cores;
}

/* Hosts. */

static void measure_processor(meter *m, shop_host *h, double cores, double seconds) {
    double user = 0.8 * cores / HOST_CORES, system = 0.2 * cores / HOST_CORES * jitter(m->shop);
    h->user_s += user * HOST_CORES * seconds;
    h->system_s += system * HOST_CORES * seconds;
    h->idle_s += (1 - user - system) * HOST_CORES * seconds;
    begin_metric(m, GAUGE, "system.cpu.utilization", "1", "The share of time that the cores spent in each state.");
    put_point(m, user, "state", "user");
    put_point(m, system, "state", "system");
    put_point(m, 1 - user - system, "state", "idle");
    end_metric(m);
    begin_metric(m, COUNTER, "system.cpu.time", "s", "The time that the cores spent in each state.");
    put_point(m, h->user_s, "state", "user");
    put_point(m, h->system_s, "state", "system");
    put_point(m, h->idle_s, "state", "idle");
    end_metric(m);
    put_metric(m, GAUGE, "system.cpu.load_average.1m", "{thread}", "The load over a minute.", cores * jitter(m->shop));
}

static void measure_space(meter *m, unsigned number, double cores) {
    double used = 0.42 + 0.04 * number + 0.05 * cores, cached = 0.2 * (1 - used) + 0.1;
    begin_metric(m, UP_DOWN_COUNTER, "system.memory.usage", "By", "Memory in each state.");
    put_point(m, used * HOST_MEMORY_BYTES, "state", "used");
    put_point(m, cached * HOST_MEMORY_BYTES, "state", "cached");
    put_point(m, (1 - used - cached) * HOST_MEMORY_BYTES, "state", "free");
    end_metric(m);
    begin_metric(m, GAUGE, "system.memory.utilization", "1", "The share of memory in each state.");
    put_point(m, used, "state", "used");
    put_point(m, cached, "state", "cached");
    put_point(m, 1 - used - cached, "state", "free");
    end_metric(m);

    /* Logs fill the disk until they are rotated, twice a day. */
    double full =
        0.3 + 0.12 * number + 0.08 * fmod((double)(m->shop->at_ns + STORY_HISTORY_NS) / DAY_NS + 0.1 * number, 0.5);
    begin_metric(m, UP_DOWN_COUNTER, "system.filesystem.usage", "By", "Disk space in each state.");
    put_point(m, full * HOST_DISK_BYTES, "state", "used", "device", "/dev/sda1", "mountpoint", "/");
    put_point(m, (1 - full) * HOST_DISK_BYTES, "state", "free", "device", "/dev/sda1", "mountpoint", "/");
    end_metric(m);
    begin_metric(m, GAUGE, "system.filesystem.utilization", "1", "The share of disk space that is used.");
    put_point(m, full, "device", "/dev/sda1", "mountpoint", "/");
    end_metric(m);
}

static void measure_transfers(meter *m, shop_host *h, double requests) {
    h->read_bytes += requests * 9 * KIB * jitter(m->shop);
    h->written_bytes += requests * 31 * KIB * jitter(m->shop);
    h->received_bytes += requests * 22 * KIB * jitter(m->shop);
    h->sent_bytes += requests * 57 * KIB * jitter(m->shop);
    begin_metric(m, COUNTER, "system.disk.io", "By", "Bytes read from and written to disk.");
    put_point(m, h->read_bytes, "direction", "read", "device", "sda");
    put_point(m, h->written_bytes, "direction", "write", "device", "sda");
    end_metric(m);
    begin_metric(m, COUNTER, "system.network.io", "By", "Bytes received and sent.");
    put_point(m, h->received_bytes, "direction", "receive", "device", "eth0");
    put_point(m, h->sent_bytes, "direction", "transmit", "device", "eth0");
    end_metric(m);
}

void shop_measure(shop *s, buffer *request) {
    double seconds = (double)(s->at_ns - s->measured_ns) / SECOND_NS;
    double traffic = story_traffic(s->at_ns);
    double cores[SHOP_HOSTS] = {0};
    for (shop_instance *in = s->instances; in < s->instances + FLEET_RESOURCES; in++) {
        synth_envelope begun = synth_begin_envelope(buffer_slice(&in->resource), "com.shop", request);
        meter m = {.shop = s, .out = request, .started_ns = in->started_ns};
        cores[in->host] += measure_instance(&m, in, traffic, seconds);
        synth_end_envelope(begun, request);
    }
    for (unsigned number = 0; number < SHOP_HOSTS; number++) {
        shop_host *h = &s->hosts[number];
        meter m = {.shop = s, .out = request, .started_ns = -STORY_HISTORY_NS};
        double busy = fmin(cores[number], 0.95 * HOST_CORES);
        request->failed |= h->resource.failed;
        synth_envelope begun = synth_begin_envelope(buffer_slice(&h->resource), "hostmetrics", request);
        measure_processor(&m, h, busy, seconds);
        measure_space(&m, number, busy);
        measure_transfers(&m, h, traffic * seconds * (1 + 0.2 * number));
        synth_end_envelope(begun, request);
    }
}
