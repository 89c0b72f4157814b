#include "cli/demo/story.h"

#include <math.h>

/* Instances take a new version one after another. */
#define ROLLOUT_STEP_NS MINUTE_NS
#define LEAK_FULL_AFTER_NS (9 * MINUTE_NS)
#define CARRIER_PERIOD_NS (53 * MINUTE_NS)
#define CARRIER_TROUBLE_NS (2 * MINUTE_NS)

static const char *const FIRST_VERSIONS[FLEET_SERVICES] = {
    [FLEET_GATEWAY] = "3.2.0",  [FLEET_ACCOUNTS] = "1.12.4", [FLEET_CATALOG] = "1.8.0",  [FLEET_CART] = "1.4.2",
    [FLEET_CHECKOUT] = "4.0.7", [FLEET_PAYMENTS] = "2.14.1", [FLEET_SHIPPING] = "1.6.0", [FLEET_SEARCH] = "0.9.3",
    [FLEET_REVIEWS] = "1.1.0",  [FLEET_NOTIFIER] = "2.3.5",
};

typedef enum { FASTER_SEARCH, LEAKY_PAYMENTS, MENDED_PAYMENTS, NEW_DISCOUNTS, DEPLOY_COUNT } deploy_id;

static const struct {
    fleet_service service;
    const char *version;
    int64_t at_ns;
} DEPLOYS[DEPLOY_COUNT] = {
    [FASTER_SEARCH] = {FLEET_SEARCH, "1.0.0", -4 * HOUR_NS},
    [LEAKY_PAYMENTS] = {FLEET_PAYMENTS, "2.15.0", -44 * MINUTE_NS},
    [MENDED_PAYMENTS] = {FLEET_PAYMENTS, "2.15.1", -23 * MINUTE_NS},
    [NEW_DISCOUNTS] = {FLEET_CATALOG, "1.9.0", -12 * MINUTE_NS},
};

/* Returns how long an instance has had a deploy, which is negative until it gets it. */
static int64_t since_deploy_ns(deploy_id deploy, unsigned instance, int64_t at_ns) {
    return at_ns - DEPLOYS[deploy].at_ns - instance * ROLLOUT_STEP_NS;
}

/* The day's rush is always when the demo starts. */
double story_traffic(int64_t at_ns) {
    double days = (double)at_ns / DAY_NS;
    double rush = (1 + cos(2 * M_PI * days)) / 2;
    return (0.2 + 2.3 * pow(rush, 6)) * (1 + 0.10 * sin(2 * M_PI * 31 * days) + 0.06 * sin(2 * M_PI * 137 * days));
}

const char *story_version(fleet_service service, unsigned instance, int64_t at_ns) {
    const char *version = FIRST_VERSIONS[service];
    for (deploy_id deploy = 0; deploy < DEPLOY_COUNT; deploy++) {
        if (DEPLOYS[deploy].service == service && since_deploy_ns(deploy, instance, at_ns) >= 0)
            version = DEPLOYS[deploy].version;
    }
    return version;
}

double story_leak(fleet_service service, unsigned instance, int64_t at_ns) {
    if (service != FLEET_PAYMENTS || since_deploy_ns(MENDED_PAYMENTS, instance, at_ns) >= 0) return 0;
    double share = (double)since_deploy_ns(LEAKY_PAYMENTS, instance, at_ns) / LEAK_FULL_AFTER_NS;
    return CLAMP(share, 0, 1);
}

story_behaviour story_behaviour_of(operation_id id, fleet_service service, unsigned instance, int64_t at_ns) {
    story_behaviour b = {OPERATIONS[id].median_ms, OPERATIONS[id].fault.chance};
    if (id == RANK_RESULTS && since_deploy_ns(FASTER_SEARCH, instance, at_ns) < 0) b.median_ms *= 6;
    if (id == APPLY_PRICES && since_deploy_ns(NEW_DISCOUNTS, instance, at_ns) >= 0) b.fault_chance = 0.03;
    if (id == ASK_CARRIER && (at_ns + STORY_HISTORY_NS + 34 * MINUTE_NS) % CARRIER_PERIOD_NS < CARRIER_TROUBLE_NS)
        b = (story_behaviour){6 * b.median_ms, 0.1};
    if (id == TAKE_CONNECTION) {
        double pressure = pow(story_leak(service, instance, at_ns), 6);
        b = (story_behaviour){b.median_ms + 900 * pressure, 0.6 * pressure * pressure};
    }
    return b;
}
