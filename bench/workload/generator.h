/* generator.h: what the generators of each shape and signal fill in, and the helpers they share. */
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "cli/synthetic/writer.h"
#include "workload/workload.h"

#define UNIFORM_LAG_MS 5000 /* The furthest that a row is dated before its request. */
#define FLEET_SERIES 10000
_Static_assert(WORKLOAD_SEVERITY_ERROR == SEVERITY_ERROR, "rows have OTLP's numbers");

typedef struct {
    workload_item info;
    slice fields;     /* The encoded fields that all of the item's rows share. */
    const char *path; /* Of an endpoint, with a hole for the id. */
    double scale;     /* A typical duration or value. */
    uint8_t resource; /* Of a series. */
    uint8_t code;     /* A series' partition, or a template's severity. */
} generator_item;

typedef struct {
    size_t item_count;
    const char *code_key, *tag_key;
    /* Describes item number `index`. What it writes to `fields` becomes item->fields. False if memory ran out. */
    bool (*describe)(workload *w, size_t index, generator_item *item, buffer *fields);
    void (*generate)(const workload *w, const workload_request *request, workload_row *rows);
    /* The fields of one span, log record or data point. */
    void (*encode)(const workload *w, const workload_row *row, buffer *out);
    void (*put_tag)(const workload *w, const workload_row *row, buffer *out);
} generator;

struct workload {
    workload_config config;
    const generator *generator;
    generator_item *items;
    slice resources[FLEET_RESOURCES]; /* Encoded. */
    arena memory;
};

extern const generator UNIFORM_SPANS, UNIFORM_LOGS, UNIFORM_METRICS, FLEET_SPANS, FLEET_LOGS, FLEET_METRICS;

/* Random numbers of its own for each `number`, so that a row does not depend on those generated before it. */
static inline rng generator_rng(const workload *w, uint64_t number) {
    rng mixer = {w->config.seed * SIGNAL_COUNT + w->config.signal};
    mixer.state = rng_next(&mixer) ^ number;
    return (rng){rng_next(&mixer)};
}

static inline int64_t generator_row_time(const workload *w, double row) {
    return w->config.origin_ns + (int64_t)(row * w->config.row_ns);
}

/* A string that lives as long as the workload, or NULL. */
const char *generator_printf(workload *w, const char *format, ...) PRINTF_LIKE(2);

const char *generator_exception_message(uint8_t exception);

/* The fields that both shapes write alike: a span's ids and times; all of a log. */
void generator_put_span(const workload_row *row, buffer *out);
void generator_put_log(const workload *w, const workload_row *row, buffer *out);
