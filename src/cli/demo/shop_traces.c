/* Runs an operation as a program would: its calls one after another, each with a span inside its own, until one fails.
 * Every log is written from inside a span, and has that span's ids. */
#include <stdio.h>

#include "cli/demo/shop_internal.h"

#define SPREAD 0.45
#define USERS 5000
#define NETWORK_MS 0.4
#define QUEUE_MS 35
#define SLOW_QUERY_NS (150 * MILLISECOND_NS)

typedef struct {
    shop *shop;
    uint64_t detail; /* Decides the ids in its texts, so that all services speak of one order. */
    char user[16];   /* Empty for a job. */
    int64_t at_ns;   /* Moves on as work is done. */
} trace;

typedef struct {
    shop_instance *in;
    span_ids ids;
    uint64_t parent;
    int64_t start_ns;
} span;

static const operation_fault *run(trace *t, operation_id id, const span *caller);

static void work(trace *t, double median_ms) {
    t->at_ns += fleet_log_normal(&t->shop->random, median_ms * MILLISECOND_NS, SPREAD);
}

static shop_instance *pick_instance(shop *s, fleet_service service) {
    return &s->instances[service * FLEET_INSTANCES + rng_below(&s->random, FLEET_INSTANCES)];
}

static span begin_span(trace *t, shop_instance *in, const span *parent) {
    span begun = {.in = in, .ids = parent->ids, .parent = parent->ids.span, .start_ns = t->at_ns};
    begun.ids.span = rng_next(&t->shop->random) | 1;
    return begun;
}

static void put_template(buffer *out, uint32_t field, const char *key, const char *text, uint64_t detail) {
    synth_string begun = synth_begin_string(out, field, key);
    fleet_put_template(text, detail, out);
    synth_end_string(out, begun);
}

/* Logs. */

static void put_log(const trace *t, const span *within, uint8_t severity, const char *text) {
    buffer *out = &within->in->logs;
    size_t record = pb_begin(out, SCOPE_RECORD);
    pb_put_fixed64(out, LOG_TIME, shop_wall_ns(t->shop, t->at_ns));
    pb_put_varint(out, LOG_SEVERITY, severity);
    pb_put_bytes(out, LOG_SEVERITY_TEXT, synth_severity_text(severity));
    size_t body = pb_begin(out, LOG_BODY);
    size_t string = pb_begin(out, VALUE_STRING);
    fleet_put_template(text, t->detail, out);
    pb_end(out, string);
    pb_end(out, body);
    if (t->user[0]) synth_put_string(out, LOG_ATTRIBUTE, "user.id", t->user);
    if (within->ids.span) {
        pb_put_bytes(out, LOG_TRACE_ID, SLICE_OF_OBJECT(within->ids.trace));
        pb_put_bytes(out, LOG_SPAN_ID, SLICE_OF_OBJECT(within->ids.span));
    }
    pb_end(out, record);
}

void shop_log(shop *s, shop_instance *in, uint8_t severity, const char *text, int64_t at_ns) {
    trace t = {.shop = s, .detail = rng_next(&s->random), .at_ns = at_ns};
    put_log(&t, &(span){.in = in}, severity, text);
}

/* Spans. */

static bool is_error(const operation_fault *fault) { return fault && fault->status >= 500; }
static int status_of(const operation_fault *fault) { return fault ? fault->status : 200; }

/* Attributes and events follow, and then close_span. */
static size_t open_span(const trace *t, const span *s, int kind, slice name) {
    buffer *out = &s->in->spans;
    size_t record = pb_begin(out, SCOPE_RECORD);
    pb_put_bytes(out, SPAN_TRACE_ID, SLICE_OF_OBJECT(s->ids.trace));
    pb_put_bytes(out, SPAN_ID, SLICE_OF_OBJECT(s->ids.span));
    if (s->parent) pb_put_bytes(out, SPAN_PARENT_ID, SLICE_OF_OBJECT(s->parent));
    pb_put_bytes(out, SPAN_NAME, name);
    pb_put_varint(out, SPAN_KIND, kind);
    pb_put_fixed64(out, SPAN_START, shop_wall_ns(t->shop, s->start_ns));
    pb_put_fixed64(out, SPAN_END, shop_wall_ns(t->shop, t->at_ns));
    return record;
}

static void close_span(const span *s, size_t record, bool failed) {
    buffer *out = &s->in->spans;
    if (failed) {
        size_t status = pb_begin(out, SPAN_STATUS);
        pb_put_varint(out, STATUS_CODE, STATUS_ERROR);
        pb_end(out, status);
    }
    pb_end(out, record);
}

static void put_exception(const trace *t, operation_id id, buffer *out) {
    const operation_fault *fault = &OPERATIONS[id].fault;
    size_t event = pb_begin(out, SPAN_EVENT);
    pb_put_fixed64(out, EVENT_TIME, shop_wall_ns(t->shop, t->at_ns));
    pb_put_bytes(out, EVENT_NAME, SLICE("exception"));
    synth_put_string(out, EVENT_ATTRIBUTE, "exception.type", fault->type);
    put_template(out, EVENT_ATTRIBUTE, "exception.message", fault->message, t->detail);
    synth_string stack = synth_begin_string(out, EVENT_ATTRIBUTE, "exception.stacktrace");
    buffer_printf(out, "%s: ", fault->type);
    fleet_put_template(fault->message, t->detail, out);
    buffer_printf(out, "\n\tat %s", fault->frame);
    fleet_put_frames(id, 9, out);
    synth_end_string(out, stack);
    pb_end(out, event);
}

static void put_http(buffer *out, const char *method, int status) {
    synth_put_string(out, SPAN_ATTRIBUTE, "http.request.method", method);
    synth_put_int(out, SPAN_ATTRIBUTE, "http.response.status_code", status);
}

static size_t open_messaging_span(const trace *t, const span *s, int kind, const char *topic) {
    const char *verb = kind == KIND_PRODUCER ? "send" : "process";
    char name[64];
    snprintf(name, sizeof name, "%s %s", verb, topic);
    size_t record = open_span(t, s, kind, slice_of(name));
    synth_put_string(&s->in->spans, SPAN_ATTRIBUTE, "messaging.system", "kafka");
    synth_put_string(&s->in->spans, SPAN_ATTRIBUTE, "messaging.destination.name", topic);
    synth_put_string(&s->in->spans, SPAN_ATTRIBUTE, "messaging.operation.type", verb);
    return record;
}

static size_t open_own_span(const trace *t, const span *s, const operation *op, int status) {
    if (op->kind == OP_CONSUMER) return open_messaging_span(t, s, KIND_CONSUMER, op->name);
    int kind = op->detail ? KIND_CLIENT : KIND_INTERNAL;
    if (op->kind == OP_ROUTE) kind = KIND_SERVER;
    size_t record = open_span(t, s, kind, slice_of(op->name));
    buffer *out = &s->in->spans;
    if (op->kind == OP_ROUTE) {
        char method[OPERATION_METHOD_BYTES];
        const char *route = operation_split_route(op, method);
        put_http(out, method, status);
        synth_put_string(out, SPAN_ATTRIBUTE, "http.route", route);
        put_template(out, SPAN_ATTRIBUTE, "url.path", route, t->detail);
        if (!s->parent) put_template(out, SPAN_ATTRIBUTE, "client.address", "{ip}", t->detail);
        if (!s->parent) synth_put_string(out, SPAN_ATTRIBUTE, "user.id", t->user);
    } else if (op->kind == OP_EXTERNAL) {
        synth_put_string(out, SPAN_ATTRIBUTE, "http.request.method", op->name);
        synth_put_string(out, SPAN_ATTRIBUTE, "server.address", op->detail);
        if (status == 200) synth_put_int(out, SPAN_ATTRIBUTE, "http.response.status_code", status);
    } else if (op->detail) {
        synth_put_string(out, SPAN_ATTRIBUTE, "db.system.name", op->kind == OP_REDIS ? "redis" : "postgresql");
        if (op->kind == OP_POSTGRES) synth_put_string(out, SPAN_ATTRIBUTE, "db.namespace", "shop");
        synth_put_string(out, SPAN_ATTRIBUTE, "db.query.text", op->detail);
    }
    return record;
}

/* Running. */

static void log_outcome(const trace *t, const span *s, const operation *op, const operation_fault *fault) {
    char text[256];
    int64_t duration_ns = t->at_ns - s->start_ns;
    if (fault == &op->fault) {
        snprintf(text, sizeof text, "%s: %s", strrchr(fault->type, '.') + 1, fault->message);
        put_log(t, s, is_error(fault) ? SEVERITY_ERROR : SEVERITY_WARN, text);
    } else if (!fault && op->log) {
        put_log(t, s, SEVERITY_INFO, op->log);
    } else if (op->kind == OP_POSTGRES && duration_ns > SLOW_QUERY_NS) {
        snprintf(text, sizeof text, "slow query: %s took %d ms", op->name, (int)(duration_ns / MILLISECOND_NS));
        put_log(t, s, SEVERITY_WARN, text);
    }
    if (op->kind == OP_ROUTE && (!s->parent || is_error(fault))) {
        snprintf(text, sizeof text, "%s answered %d in %d ms", op->name, status_of(fault),
                 (int)(duration_ns / MILLISECOND_NS));
        put_log(t, s, is_error(fault) ? SEVERITY_ERROR : SEVERITY_INFO, text);
    }
}

/* Returns what went wrong, in it or in one of its calls, or NULL. */
static const operation_fault *perform(trace *t, operation_id id, shop_instance *in, const span *parent) {
    const operation *op = &OPERATIONS[id];
    /* An instance changes its version between steps, and must not act on the next one before then. */
    story_behaviour now = story_behaviour_of(id, in->service, in->number, t->shop->at_ns);
    span own = begin_span(t, in, parent);
    const operation_fault *fault = NULL;
    work(t, now.median_ms / 2);
    for (size_t i = 0; !fault && i < OPERATION_CALLS_MAX && op->calls[i]; i++) fault = run(t, op->calls[i], &own);
    work(t, now.median_ms / 2);
    bool throws = !fault && rng_unit(&t->shop->random) < now.fault_chance;
    if (throws) {
        fault = &op->fault;
        t->at_ns = MAX(t->at_ns, own.start_ns + (int64_t)(fault->wait_ms * MILLISECOND_NS));
    }
    log_outcome(t, &own, op, fault);
    size_t record = open_own_span(t, &own, op, status_of(fault));
    if (throws) put_exception(t, id, &in->spans);
    close_span(&own, record, is_error(fault));
    if (op->kind == OP_ROUTE) shop_count_answer(in, id, status_of(fault), own.ids, t->at_ns, t->at_ns - own.start_ns);
    return fault;
}

static const operation_fault *call_route(trace *t, operation_id id, const span *caller) {
    const operation *op = &OPERATIONS[id];
    span client = begin_span(t, caller->in, caller);
    work(t, NETWORK_MS);
    const operation_fault *fault = perform(t, id, pick_instance(t->shop, op->service), &client);
    work(t, NETWORK_MS);
    char method[OPERATION_METHOD_BYTES];
    operation_split_route(op, method);
    size_t record = open_span(t, &client, KIND_CLIENT, slice_of(op->name));
    put_http(&client.in->spans, method, status_of(fault));
    synth_put_string(&client.in->spans, SPAN_ATTRIBUTE, "server.address", FLEET_SERVICE_NAMES[op->service]);
    close_span(&client, record, is_error(fault));
    return fault;
}

/* The sender does not wait for the consumer, nor hear of its failure. */
static void send_message(trace *t, operation_id id, const span *caller) {
    span producer = begin_span(t, caller->in, caller);
    work(t, 3 * NETWORK_MS);
    close_span(&producer, open_messaging_span(t, &producer, KIND_PRODUCER, OPERATIONS[id].name), false);
    trace later = *t;
    work(&later, QUEUE_MS);
    perform(&later, id, pick_instance(t->shop, OPERATIONS[id].service), &producer);
}

static const operation_fault *run(trace *t, operation_id id, const span *caller) {
    if (OPERATIONS[id].kind == OP_ROUTE) return call_route(t, id, caller);
    if (OPERATIONS[id].kind != OP_CONSUMER) return perform(t, id, caller->in, caller);
    send_message(t, id, caller);
    return NULL;
}

void shop_trace(shop *s, operation_id id, int64_t at_ns) {
    trace t = {.shop = s, .detail = rng_next(&s->random), .at_ns = at_ns};
    if (OPERATIONS[id].kind == OP_ROUTE) snprintf(t.user, sizeof t.user, "u%u", (unsigned)rng_below(&s->random, USERS));
    span none = {0};
    for (size_t i = 0; i < COUNT(none.ids.trace); i++) none.ids.trace[i] = rng_next(&s->random);
    perform(&t, id, pick_instance(s, OPERATIONS[id].service), &none);
}
