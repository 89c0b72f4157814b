/* story.h: what happens to the demo's shop, and when. Times count from the demo's start, so its history is before 0.
 *
 * Some hours ago `search` got faster. Within the last hour a version of `payments` leaked database connections until
 * checkouts failed, and another mended that; then a version of `catalog` brought a new exception, which goes on. The
 * parcel carrier has a bad two minutes now and then. */
#pragma once

#include "base/clock.h"
#include "cli/demo/operations.h"

/* More than the day that a page may show, so that its start does not look like a deploy of everything. */
#define STORY_HISTORY_NS (25 * HOUR_NS)
#define STORY_POOL_SIZE 20

/* Returns how many requests the visitors make in a second. */
double story_traffic(int64_t at_ns);
/* Returns the version that an instance runs. The pointer changes only when the version does. */
const char *story_version(fleet_service service, unsigned instance, int64_t at_ns);
/* Returns the share of an instance's database connections that it has leaked. */
double story_leak(fleet_service service, unsigned instance, int64_t at_ns);

typedef struct {
    double median_ms, fault_chance;
} story_behaviour;

/* Returns how slow and how faulty an operation is in this instance, at this time. */
story_behaviour story_behaviour_of(operation_id id, fleet_service service, unsigned instance, int64_t at_ns);
