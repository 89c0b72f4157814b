/* Generates a fleet's metrics. In each round every series gives one point, an instance at a time. A value is a function
 * of its series and round, so that no request needs the ones before it. */
#include <math.h>
#include <stdio.h>

#include "workload/generator.h"

/* Gauges and counters alternate. */
static const char *const METRICS[] = {
    "process.cpu.percent", "http.requests",   "process.memory.percent", "http.request.bytes", "pool.usage.percent",
    "db.queries",          "queue.lag",       "queue.messages",         "cache.fill.percent", "cache.hits",
    "disk.usage.percent",  "disk.operations", "heap.usage.percent",     "gc.collections",     "worker.load",
    "jobs.completed",      "replica.delay",   "network.packets",        "session.age",        "log.lines",
};

enum { METRIC_SERIES = FLEET_SERIES / COUNT(METRICS), DRIFT_ROUNDS = 64 };

/* Each metric's series are dealt out to the instances, and do not divide evenly. */
static size_t partitions_of(size_t resource) {
    return METRIC_SERIES / FLEET_RESOURCES + (resource < METRIC_SERIES % FLEET_RESOURCES);
}

/* The items are in order of resource, metric and partition. */
static bool describe(workload *w, size_t index, generator_item *item, buffer *fields) {
    rng r = {index};
    for (; index >= partitions_of(item->resource) * COUNT(METRICS); item->resource++) {
        index -= partitions_of(item->resource) * COUNT(METRICS);
    }
    uint8_t metric = (uint8_t)(index / partitions_of(item->resource));
    item->code = (uint8_t)(index % partitions_of(item->resource));
    item->info = (workload_item){.name = METRICS[metric], .metric = metric, .is_counter = metric % 2};
    item->info.service = item->resource / FLEET_INSTANCES;
    item->scale = (double)(10 + rng_below(&r, 70));

    char partition[8];
    snprintf(partition, sizeof partition, "%u", item->code);
    if (item->info.is_counter) pb_put_fixed64(fields, POINT_START, (uint64_t)(w->config.origin_ns - DAY_NS));
    synth_put_string(fields, POINT_ATTRIBUTE, w->generator->code_key, partition);
    return true;
}

/* Returns a random number in [0, 1) for a series and a round. */
static double noise(const workload *w, size_t series, uint64_t round) {
    rng r = generator_rng(w, round * FLEET_SERIES + series);
    return rng_unit(&r);
}

/* Returns a number in [0, 1) that moves, over the rounds, in straight lines between random values. */
static double drift(const workload *w, size_t series, uint64_t round) {
    uint64_t before = round - round % DRIFT_ROUNDS;
    double from = noise(w, series, before), to = noise(w, series, before + DRIFT_ROUNDS);
    return from + (to - from) * (double)(round - before) / DRIFT_ROUNDS;
}

static double value_of(const workload *w, size_t series, uint64_t round) {
    const generator_item *item = &w->items[series];
    double slow = drift(w, series, round), fast = noise(w, series, round);
    /* In one round the drift takes back at most a half and the noise less than that, so a counter never falls. */
    if (item->info.is_counter) return floor(item->scale * (1000 + (double)round + (slow * DRIFT_ROUNDS + fast) / 2));
    return floor(100 * (item->scale + 20 * slow + fast / 2)) / 100;
}

static void generate(const workload *w, const workload_request *request, workload_row *rows) {
    for (size_t i = 0; i < request->row_count; i++) {
        uint64_t round = (request->first_row + i) / FLEET_SERIES, series = (request->first_row + i) % FLEET_SERIES;
        const generator_item *item = &w->items[series];
        rows[i] = (workload_row){.item = (uint16_t)series, .resource = item->resource, .code = item->code};
        int64_t time_ns =
            generator_row_time(w, ((double)round + (double)item->resource / FLEET_RESOURCES) * FLEET_SERIES);
        rows[i].time_ns = time_ns - time_ns % MILLISECOND_NS;
        rows[i].value = value_of(w, series, round);
    }
}

static void encode(const workload *w, const workload_row *row, buffer *out) {
    const generator_item *item = &w->items[row->item];
    pb_put_fixed64(out, POINT_TIME, (uint64_t)row->time_ns);
    if (item->info.is_counter) {
        pb_put_fixed64(out, POINT_INT, (uint64_t)row->value);
    } else {
        pb_put_double(out, POINT_DOUBLE, row->value);
    }
    buffer_append(out, item->fields);
}

const generator FLEET_METRICS = {
    .item_count = FLEET_SERIES,
    .code_key = "partition",
    .describe = describe,
    .generate = generate,
    .encode = encode,
};
