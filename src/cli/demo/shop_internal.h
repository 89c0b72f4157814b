/* shop_internal.h: what the parts of the shop share. Its times are those of story.h. */
#pragma once

#include "cli/demo/shop.h"
#include "cli/demo/story.h"
#include "cli/synthetic/writer.h"

#define SHOP_HOSTS 4
#define SHOP_DURATION_BUCKETS 15

typedef struct {
    uint64_t trace[2], span;
} span_ids;

/* The durations of one route's answers, those that failed or the others, since the instance started. */
typedef struct {
    uint64_t count, buckets[SHOP_DURATION_BUCKETS];
    double sum_s;
    /* The slowest since the last points, which becomes their exemplar. */
    double slowest_s;
    int64_t slowest_at_ns;
    span_ids slowest;
} route_durations;

typedef struct {
    fleet_service service;
    unsigned number, host;
    const char *version;
    int64_t started_ns;
    buffer resource;
    buffer spans, logs; /* What it has written in this step. */

    route_durations durations[OPERATION_COUNT][2]; /* The second is for failures. */
    uint64_t orders, allocated_bytes;
} shop_instance;

typedef struct {
    buffer resource;
    double user_s, system_s, idle_s, received_bytes, sent_bytes, read_bytes, written_bytes;
} shop_host;

struct shop {
    int64_t start_ns;    /* Wall time. */
    int64_t at_ns;       /* The start of the next step. */
    int64_t measured_ns; /* When the metrics last got points. */
    int64_t next_visit_ns;
    rng random;
    shop_instance instances[FLEET_RESOURCES];
    shop_host hosts[SHOP_HOSTS];
};

static inline uint64_t shop_wall_ns(const shop *s, int64_t at_ns) { return (uint64_t)(s->start_ns + at_ns); }

/* Runs a request or a job, and all that it causes. */
void shop_trace(shop *s, operation_id id, int64_t at_ns);
/* Writes a log that belongs to no trace. `text` is a template. */
void shop_log(shop *s, shop_instance *in, uint8_t severity, const char *text, int64_t at_ns);

/* Adds a route's answer to the instance's metrics. */
void shop_count_answer(shop_instance *in, operation_id route, int status, span_ids ids, int64_t at_ns,
                       int64_t duration_ns);
/* Appends a point of every series, for the time from `measured_ns` to `at_ns`. */
void shop_measure(shop *s, buffer *request);
