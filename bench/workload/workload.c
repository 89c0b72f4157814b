#include "workload/workload.h"

#include <stdio.h>
#include <stdlib.h>

#include "workload/generator.h"

const char *workload_shape_name(workload_shape shape) {
    switch (shape) {
    case SHAPE_UNIFORM: return "uniform";
    case SHAPE_FLEET: return "fleet";
    }
    UNREACHABLE();
}

double workload_natural_row_ns(signal_kind signal) {
    static const double PER_SECOND[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = 500,
        [SIGNAL_LOGS] = 2000,
        [SIGNAL_METRICS] = FLEET_SERIES / 10.0,
    };
    return (double)SECOND_NS / PER_SECOND[signal];
}

const workload_config *workload_configuration(const workload *w) { return &w->config; }
size_t workload_item_count(const workload *w) { return w->generator->item_count; }
const workload_item *workload_item_at(const workload *w, size_t item) { return &w->items[item].info; }
const char *workload_code_key(const workload *w) { return w->generator->code_key; }
const char *workload_tag_key(const workload *w) { return w->generator->tag_key; }
void workload_put_tag(const workload *w, const workload_row *row, buffer *out) { w->generator->put_tag(w, row, out); }

uint8_t workload_service_of(const workload *w, const workload_row *row) {
    return w->config.shape == SHAPE_FLEET ? row->resource / FLEET_INSTANCES : 0;
}

const char *workload_service_name(const workload *w, uint8_t service) {
    return w->config.shape == SHAPE_FLEET ? FLEET_SERVICE_NAMES[service] : "bench";
}

static void put_resource(const workload *w, unsigned resource, buffer *out) {
    uint8_t service = (uint8_t)(resource / FLEET_INSTANCES);
    synth_put_string(out, RESOURCE_ATTRIBUTE, "service.name", workload_service_name(w, service));
    synth_put_string(out, RESOURCE_ATTRIBUTE, "service.version", service % 2 ? "2.14.1" : "1.8.0");
    synth_put_string(out, RESOURCE_ATTRIBUTE, "deployment.environment", "production");
    if (w->config.shape == SHAPE_UNIFORM) return;

    char text[64];
    snprintf(text, sizeof text, "%s-%u", FLEET_SERVICE_NAMES[service], resource % FLEET_INSTANCES);
    synth_put_string(out, RESOURCE_ATTRIBUTE, "service.instance.id", text);
    snprintf(text, sizeof text, "node-%02u", resource % 10);
    synth_put_string(out, RESOURCE_ATTRIBUTE, "host.name", text);
    synth_put_string(out, RESOURCE_ATTRIBUTE, "cloud.region", "eu-central-1");
    synth_put_string(out, RESOURCE_ATTRIBUTE, "telemetry.sdk.name", "opentelemetry");
    synth_put_string(out, RESOURCE_ATTRIBUTE, "telemetry.sdk.language", "java");
}

/* Moves what `scratch` holds into the workload. */
static bool keep(workload *w, buffer *scratch, slice *kept) {
    *kept = buffer_slice(scratch);
    buffer_clear(scratch);
    return !scratch->failed && arena_keep(&w->memory, kept);
}

static bool describe_all(workload *w) {
    buffer scratch = {0};
    w->items = ARENA_ARRAY(&w->memory, generator_item, w->generator->item_count);
    bool ok = w->items != NULL;
    for (size_t i = 0; ok && i < w->generator->item_count; i++) {
        ok = w->generator->describe(w, i, &w->items[i], &scratch) && keep(w, &scratch, &w->items[i].fields);
    }
    for (unsigned i = 0; ok && i < FLEET_RESOURCES; i++) {
        put_resource(w, i, &scratch);
        ok = keep(w, &scratch, &w->resources[i]);
    }
    buffer_free(&scratch);
    return ok;
}

bool workload_create(const workload_config *config, workload **out, error *err) {
    static const generator *const GENERATORS[SHAPE_COUNT][SIGNAL_COUNT] = {
        [SHAPE_UNIFORM] =
            {[SIGNAL_SPANS] = &UNIFORM_SPANS, [SIGNAL_LOGS] = &UNIFORM_LOGS, [SIGNAL_METRICS] = &UNIFORM_METRICS},
        [SHAPE_FLEET] = {[SIGNAL_SPANS] = &FLEET_SPANS, [SIGNAL_LOGS] = &FLEET_LOGS, [SIGNAL_METRICS] = &FLEET_METRICS},
    };
    workload *w = malloc(sizeof *w);
    if (!w) return error_no_memory(err);
    *w = (workload){.config = *config, .generator = GENERATORS[config->shape][config->signal]};
    if (!describe_all(w)) {
        workload_destroy(w);
        return error_no_memory(err);
    }
    *out = w;
    return true;
}

void workload_destroy(workload *w) {
    if (!w) return;
    arena_free(&w->memory);
    free(w);
}

void workload_generate(const workload *w, const workload_request *request, workload_row *rows) {
    w->generator->generate(w, request, rows);
}

int64_t workload_earliest_ns(const workload *w, const workload_request *request) {
    if (w->config.shape == SHAPE_UNIFORM) return request->now_ns - UNIFORM_LAG_MS * MILLISECOND_NS;
    /* Rows are dated from the start of their trace, or of their instance's turn in a round. */
    return generator_row_time(w, (double)request->first_row - FLEET_SERIES) - MILLISECOND_NS;
}

static void put_row(const workload *w, uint32_t field, const workload_row *row, buffer *out) {
    size_t begun = pb_begin(out, field);
    w->generator->encode(w, row, out);
    pb_end(out, begun);
}

/* Encodes spans or logs, which come in order of time, grouped by resource. `first` and `next` link the rows of each
 * resource into a list. It returns false if memory runs out. */
static bool put_records(const workload *w, const workload_row *rows, size_t count, buffer *out) {
    size_t *next = malloc(count * sizeof *next), first[FLEET_RESOURCES];
    if (!next) return false;
    for (size_t i = 0; i < COUNT(first); i++) first[i] = count;
    for (size_t i = count; i-- > 0;) {
        next[i] = first[rows[i].resource];
        first[rows[i].resource] = i;
    }
    for (uint8_t resource = 0; resource < FLEET_RESOURCES; resource++) {
        if (first[resource] == count) continue;
        synth_envelope begun = synth_begin_envelope(w->resources[resource], "pintail-bench", out);
        for (size_t i = first[resource]; i < count; i = next[i]) put_row(w, SCOPE_RECORD, &rows[i], out);
        synth_end_envelope(begun, out);
    }
    free(next);
    return true;
}

/* Encodes the points from `row` on that share its metric and resource, and returns the row after them. */
static const workload_row *put_metric(const workload *w, const workload_row *row, const workload_row *end,
                                      buffer *out) {
    const workload_item *first = &w->items[row->item].info;
    uint8_t resource = row->resource;
    size_t metric = pb_begin(out, SCOPE_RECORD);
    pb_put_bytes(out, METRIC_NAME, slice_of(first->name));
    size_t data = pb_begin(out, first->is_counter ? METRIC_SUM : METRIC_GAUGE);
    for (; row < end && row->resource == resource && w->items[row->item].info.metric == first->metric; row++) {
        put_row(w, DATA_POINT, row, out);
    }
    if (first->is_counter) {
        pb_put_varint(out, SUM_TEMPORALITY, TEMPORALITY_CUMULATIVE);
        pb_put_varint(out, SUM_MONOTONIC, true);
    }
    pb_end(out, data);
    pb_end(out, metric);
    return row;
}

static void put_points(const workload *w, const workload_row *row, const workload_row *end, buffer *out) {
    while (row < end) {
        uint8_t resource = row->resource;
        synth_envelope begun = synth_begin_envelope(w->resources[resource], "pintail-bench", out);
        while (row < end && row->resource == resource) row = put_metric(w, row, end, out);
        synth_end_envelope(begun, out);
    }
}

bool workload_encode(const workload *w, const workload_row *rows, size_t count, buffer *out, error *err) {
    switch (w->config.signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS:
        if (count && !put_records(w, rows, count, out)) return error_no_memory(err);
        break;
    case SIGNAL_METRICS: put_points(w, rows, rows + count, out); break;
    }
    return buffer_ok(out, err);
}
