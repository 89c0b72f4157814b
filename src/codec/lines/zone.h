/* zone.h: the rules of time zones, as the C library reads them from tzdata.
 *
 * That library knows only the zone in the variable TZ, which is changed for the length of a call. So only a program
 * with one thread may ask about a region. */
#pragma once

#include <time.h>

#include "base/slice.h"

#define ZONE_NAME_MAX_BYTES 80

/* The offsets from UTC that a time on a local clock can have had. There are none in the hour that is skipped when the
 * clocks go forward, and two in the hour that repeats. */
typedef struct {
    size_t count;
    int seconds[2];
} zone_offsets;

/* Returns whether this machine has rules for a region such as Europe/Berlin. */
bool zone_exists(slice region);
/* Finds the offsets for a local time. `wall` is what the clock showed, counted as if it were in UTC. An empty region is
 * this machine's own zone. Returns false if there is no such region. */
bool zone_find_offsets(slice region, time_t wall, zone_offsets *out);
