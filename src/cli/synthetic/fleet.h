/* fleet.h: the made-up web shop whose telemetry the benchmark and the demo send. */
#pragma once

#include "base/buffer.h"
#include "base/random.h"

typedef enum {
    FLEET_GATEWAY,
    FLEET_ACCOUNTS,
    FLEET_CATALOG,
    FLEET_CART,
    FLEET_CHECKOUT,
    FLEET_PAYMENTS,
    FLEET_SHIPPING,
    FLEET_SEARCH,
    FLEET_REVIEWS,
    FLEET_NOTIFIER,
} fleet_service;

#define FLEET_SERVICES 10
#define FLEET_INSTANCES 3 /* For each service. */
#define FLEET_RESOURCES (FLEET_SERVICES * FLEET_INSTANCES)

extern const char *const FLEET_SERVICE_NAMES[FLEET_SERVICES];

/* Appends `text` with {id}, {n} and {ip} replaced by an id, numbers and addresses that `detail` decides. */
void fleet_put_template(const char *text, uint64_t detail, buffer *out);
/* Returns the id that a template shows for `detail`. */
static inline uint64_t fleet_id(uint64_t detail) { return detail >> 16; }
/* Appends such an id, in hex. */
void fleet_put_id(uint64_t id, buffer *out);

/* Appends the frames of a Java stack trace, each after a newline. */
void fleet_put_frames(uint64_t seed, int count, buffer *out);
/* Draws from a log-normal distribution. `spread` is the standard deviation of the logarithm. */
int64_t fleet_log_normal(rng *r, double median, double spread);
