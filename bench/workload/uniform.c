/* Generates the `uniform` shape, which has one resource, and independent rows that are dated just before their request.
 */
#include "workload/generator.h"

static int64_t whole_ms(rng *r, uint64_t bound) { return (int64_t)rng_below(r, bound) * MILLISECOND_NS; }

static void draw_ids(rng *r, workload_row *row) {
    row->trace_id[0] = rng_next(r);
    row->trace_id[1] = rng_next(r);
    row->span_id = rng_next(r);
}

static const struct {
    const char *method, *route;
} ROUTES[] = {
    {"GET", "/api/users"},    {"GET", "/api/users/:id"},    {"POST", "/api/users"},    {"PUT", "/api/users/:id"},
    {"GET", "/api/orders"},   {"GET", "/api/orders/:id"},   {"POST", "/api/orders"},   {"DELETE", "/api/orders/:id"},
    {"GET", "/api/products"}, {"GET", "/api/products/:id"}, {"POST", "/api/checkout"}, {"GET", "/api/search"},
    {"GET", "/health"},
};

static bool describe_route(workload *w, size_t index, generator_item *item, buffer *fields) {
    item->info.name = generator_printf(w, "%s %s", ROUTES[index].method, ROUTES[index].route);
    item->info.is_endpoint = true;
    if (!item->info.name) return false;
    pb_put_bytes(fields, SPAN_NAME, slice_of(item->info.name));
    pb_put_varint(fields, SPAN_KIND, KIND_SERVER);
    synth_put_string(fields, SPAN_ATTRIBUTE, "http.method", ROUTES[index].method);
    synth_put_string(fields, SPAN_ATTRIBUTE, "http.route", ROUTES[index].route);
    return true;
}

static void generate_spans(const workload *w, const workload_request *request, workload_row *rows) {
    rng r = generator_rng(w, request->first_row);
    for (workload_row *row = rows; row < rows + request->row_count; row++) {
        uint64_t percent = rng_below(&r, 100);
        *row = (workload_row){.code = percent < 92 ? 200 : percent < 95 ? 201 : percent < 98 ? 404 : 500};
        row->time_ns = request->now_ns - whole_ms(&r, 500);
        row->duration_ns = 10 * MILLISECOND_NS + whole_ms(&r, 990);
        row->item = (uint16_t)rng_below(&r, COUNT(ROUTES));
        draw_ids(&r, row);
    }
}

static void encode_span(const workload *w, const workload_row *row, buffer *out) {
    generator_put_span(row, out);
    buffer_append(out, w->items[row->item].fields);
    synth_put_int(out, SPAN_ATTRIBUTE, w->generator->code_key, row->code);
}

const generator UNIFORM_SPANS = {
    .item_count = COUNT(ROUTES),
    .code_key = "http.status_code",
    .describe = describe_route,
    .generate = generate_spans,
    .encode = encode_span,
};

static const char *const BODIES[] = {
    "request completed",
    "user logged in successfully",
    "cache miss for product listing",
    "cache hit ratio",
    "database query finished within budget",
    "order created and queued for fulfilment",
    "payment authorised by the provider",
    "background job started",
    "background job finished",
    "slow query detected on the orders table",
    "retrying request after a transient upstream failure",
    "rate limit is close for this client",
    "connection pool is nearly exhausted",
    "deprecated API version was requested",
    "timeout while waiting for the inventory service to respond",
    "failed to send the confirmation email",
    "unexpected response from the payment gateway, giving up now.",
    "could not acquire lock on the session store",
};

static bool describe_body(workload *w, size_t index, generator_item *item, buffer *fields) {
    (void)w;
    item->info.name = BODIES[index];
    synth_put_string(fields, LOG_ATTRIBUTE, "logger.name", "bench.loadgen");
    synth_put_string(fields, LOG_ATTRIBUTE, "code.namespace", "app.handlers");
    synth_put_string(fields, LOG_ATTRIBUTE, "thread.name", "worker");
    return true;
}

static void generate_logs(const workload *w, const workload_request *request, workload_row *rows) {
    static const uint8_t SEVERITIES[] = {SEVERITY_INFO, SEVERITY_INFO, SEVERITY_INFO, SEVERITY_WARN, SEVERITY_ERROR};
    rng r = generator_rng(w, request->first_row);
    for (workload_row *row = rows; row < rows + request->row_count; row++) {
        *row = (workload_row){.time_ns = request->now_ns - whole_ms(&r, UNIFORM_LAG_MS)};
        row->severity = SEVERITIES[rng_below(&r, COUNT(SEVERITIES))];
        row->item = (uint16_t)rng_below(&r, COUNT(BODIES));
        row->code = (uint16_t)rng_below(&r, 3);
        row->tag = rng_next(&r);
        draw_ids(&r, row);
    }
}

static void put_user(const workload *w, const workload_row *row, buffer *out) {
    static const char ALPHABET[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    (void)w;
    char user[16];
    rng r = {row->tag};
    for (size_t i = 0; i < sizeof user; i++) user[i] = ALPHABET[rng_below(&r, sizeof ALPHABET - 1)];
    BUFFER_PUSH(out, user);
}

const generator UNIFORM_LOGS = {
    .item_count = COUNT(BODIES),
    .code_key = "retry.count",
    .tag_key = "user.id",
    .describe = describe_body,
    .generate = generate_logs,
    .encode = generator_put_log,
    .put_tag = put_user,
};

static const char *const GAUGES[] = {
    "cpu.used_percent",  "memory.used_percent", "disk.used_percent", "network.in_rate", "network.out_rate",
    "heap.used_percent", "gc.pause_ms",         "queue.depth",       "pool.in_use",     "cache.hit_percent",
};

static bool describe_gauge(workload *w, size_t index, generator_item *item, buffer *fields) {
    item->info = (workload_item){.name = GAUGES[index], .metric = (uint8_t)index};
    synth_put_string(fields, POINT_ATTRIBUTE, w->generator->code_key, "0");
    return true;
}

static void generate_points(const workload *w, const workload_request *request, workload_row *rows) {
    rng r = generator_rng(w, request->first_row);
    size_t i = 0;
    for (size_t gauge = 0; gauge < COUNT(GAUGES); gauge++) {
        for (size_t end = request->row_count * (gauge + 1) / COUNT(GAUGES); i < end; i++) {
            rows[i] = (workload_row){.time_ns = request->now_ns - whole_ms(&r, 1000), .item = (uint16_t)gauge};
            rows[i].value = 100 * rng_unit(&r);
        }
    }
}

static void encode_point(const workload *w, const workload_row *row, buffer *out) {
    pb_put_fixed64(out, POINT_TIME, (uint64_t)row->time_ns);
    pb_put_double(out, POINT_DOUBLE, row->value);
    buffer_append(out, w->items[row->item].fields);
}

const generator UNIFORM_METRICS = {
    .item_count = COUNT(GAUGES),
    .code_key = "partition",
    .describe = describe_gauge,
    .generate = generate_points,
    .encode = encode_point,
};
