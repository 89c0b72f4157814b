/* generator.h: the interface between a workload and the generator of each shape and signal, and the helpers that the
 * generators share. Only this folder includes it. */
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "cli/synthetic/writer.h"
#include "workload/workload.h"

/* No uniform row is dated further than this before its request. */
#define UNIFORM_LAG_MS 5000
#define FLEET_SERIES 10000
_Static_assert(WORKLOAD_SEVERITY_ERROR == SEVERITY_ERROR, "rows have OTLP's numbers");

/* An item, with what its generator needs to know of it. */
typedef struct {
    workload_item info;
    slice fields;     /* These are the encoded fields that all of the item's rows share. */
    const char *path; /* An endpoint's URL path is this text followed by an id. */
    double scale;     /* This is the typical duration of a span, or the typical value of a series. */
    uint8_t resource; /* Only a series belongs to one resource. */
    uint8_t code;     /* This is a series' partition, or a log template's severity. */
} generator_item;

typedef struct {
    size_t item_count;
    const char *code_key,
        *tag_key; /* `tag_key` and `put_tag` are NULL if the rows have no high-cardinality attribute. */
    /* Fills in the item with number `index`. What it writes to `fields` becomes item->fields. It returns false if
     * memory runs out. */
    bool (*describe)(workload *w, size_t index, generator_item *item, buffer *fields);
    void (*generate)(const workload *w, const workload_request *request, workload_row *rows);
    /* Appends the protobuf fields of one span, log record or data point. */
    void (*encode)(const workload *w, const workload_row *row, buffer *out);
    void (*put_tag)(const workload *w, const workload_row *row, buffer *out);
} generator;

struct workload {
    workload_config config;
    const generator *generator;
    generator_item *items;
    slice resources[FLEET_RESOURCES]; /* Each holds the encoded fields of a resource. */
    arena memory;
};

extern const generator UNIFORM_SPANS, UNIFORM_LOGS, UNIFORM_METRICS, FLEET_SPANS, FLEET_LOGS, FLEET_METRICS;

/* Returns a separate random sequence for each `number`, so that a row does not depend on those generated before it. */
static inline rng generator_rng(const workload *w, uint64_t number) {
    rng mixer = {w->config.seed * SIGNAL_COUNT + w->config.signal};
    mixer.state = rng_next(&mixer) ^ number;
    return (rng){rng_next(&mixer)};
}

/* Returns the time of a fleet's row from its number, which may have a fraction. */
static inline int64_t generator_row_time(const workload *w, double row) {
    return w->config.origin_ns + (int64_t)(row * w->config.row_ns);
}

/* Formats a string that lives as long as the workload. It returns NULL if memory runs out. */
const char *generator_printf(workload *w, const char *format, ...) PRINTF_LIKE(2);

/* Returns the template of an exception's message. */
const char *generator_exception_message(uint8_t exception);

/* Appends a span's ids and times, which both shapes encode in the same way. */
void generator_put_span(const workload_row *row, buffer *out);
/* Appends all the fields of a log, for either shape. */
void generator_put_log(const workload *w, const workload_row *row, buffer *out);
