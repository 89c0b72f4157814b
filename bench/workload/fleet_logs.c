/* Generates a fleet's logs. Each of three components writes each of 20 messages, with a severity that goes with the
 * message. */
#include "workload/generator.h"

static const char *const COMPONENTS[] = {"api", "worker", "scheduler"};

/* The earlier a message is listed, the more often it is drawn. */
static const struct {
    uint8_t severity;
    const char *text;
} MESSAGES[] = {
    {SEVERITY_INFO, "handled request from {ip} in {n} ms"},
    {SEVERITY_INFO, "order {id} moved to the next state"},
    {SEVERITY_INFO, "fetched {n} rows from the replica in {n} ms"},
    {SEVERITY_DEBUG, "cache lookup for key {id} missed"},
    {SEVERITY_INFO, "session refreshed for the client at {ip}"},
    {SEVERITY_INFO, "published event {id} to partition {n}"},
    {SEVERITY_DEBUG, "connection to {ip} returned to the pool"},
    {SEVERITY_INFO, "reserved {n} units for the cart"},
    {SEVERITY_INFO, "sent notification {id} through the mail relay"},
    {SEVERITY_INFO, "flushed {n} records to the search index"},
    {SEVERITY_INFO, "payment {id} captured for {n} cents"},
    {SEVERITY_DEBUG, "evaluated {n} feature flags"},
    {SEVERITY_INFO, "health probe from {ip} succeeded"},
    {SEVERITY_WARN, "slow query took {n} ms and read {n} pages"},
    {SEVERITY_WARN, "retrying the call to {ip} in {n} ms"},
    {SEVERITY_WARN, "client {ip} is close to its rate limit"},
    {SEVERITY_INFO, "job {id} finished after {n} steps"},
    {SEVERITY_WARN, "the queue is {n} messages behind"},
    {SEVERITY_ERROR, "timeout after {n} ms while waiting for {ip}"},
    {SEVERITY_ERROR, "could not commit transaction {id}: deadlock detected"},
};

enum { TEMPLATES = COUNT(MESSAGES) * COUNT(COMPONENTS), THREADS = 16, USERS = 100000 };

static bool describe(workload *w, size_t index, generator_item *item, buffer *fields) {
    const char *component = COMPONENTS[index % COUNT(COMPONENTS)], *text = MESSAGES[index / COUNT(COMPONENTS)].text;
    item->info.name = generator_printf(w, "%s: %s", component, text);
    item->info.has_id = strstr(text, "{id}") != NULL;
    item->code = MESSAGES[index / COUNT(COMPONENTS)].severity;
    synth_put_string(fields, LOG_ATTRIBUTE, "component", component);
    return item->info.name != NULL;
}

static void generate(const workload *w, const workload_request *request, workload_row *rows) {
    for (size_t i = 0; i < request->row_count; i++) {
        workload_row *row = &rows[i];
        rng r = generator_rng(w, request->first_row + i);
        double skewed = rng_unit(&r);
        *row = (workload_row){.item = (uint16_t)(skewed * skewed * TEMPLATES)};
        row->time_ns = generator_row_time(w, (double)(request->first_row + i) + rng_unit(&r));
        row->severity = w->items[row->item].code;
        row->resource = (uint8_t)rng_below(&r, FLEET_RESOURCES);
        row->code = (uint16_t)rng_below(&r, THREADS);
        row->detail = rng_next(&r);
        /* One log in a thousand is of a visitor who never comes back. */
        row->tag = rng_below(&r, 1000) ? rng_below(&r, USERS) : USERS + (rng_next(&r) >> 16);
        if (rng_below(&r, 10) >= 7) continue;
        row->trace_id[0] = rng_next(&r);
        row->trace_id[1] = rng_next(&r);
    }
}

static void put_user(const workload *w, const workload_row *row, buffer *out) {
    (void)w;
    buffer_byte(out, 'u');
    synth_put_number(row->tag, out);
}

const generator FLEET_LOGS = {
    .item_count = TEMPLATES,
    .code_key = "thread.id",
    .tag_key = "user.id",
    .describe = describe,
    .generate = generate,
    .encode = generator_put_log,
    .put_tag = put_user,
};
