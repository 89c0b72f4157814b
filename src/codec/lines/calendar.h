/* calendar.h: says which moment a written time stands for, or why that cannot be known. */
#pragma once

#include "base/error.h"
#include "codec/lines/timestamp.h"
#include "codec/lines/zone.h"

typedef enum { ORDER_UNKNOWN, ORDER_DMY, ORDER_MDY, ORDER_YMD } date_order;

/* Where the times that name no zone were written. */
typedef struct {
    enum { ZONE_UNKNOWN, ZONE_FIXED, ZONE_LOCAL } kind;
    int offset_s;
    char region[ZONE_NAME_MAX_BYTES + 1]; /* For ZONE_LOCAL; empty for this machine's zone. */
} time_zone;

/* "UTC", "local", an offset, or a name such as Europe/Berlin. */
bool time_zone_parse(slice text, time_zone *out, error *err);

/* For one file, whose earlier times can settle what a later one leaves open. */
typedef struct {
    time_zone zone;
    date_order order;  /* As the user gave it. */
    int64_t newest_ns; /* No time without a year is much later than this; 0 for the present. */

    date_order seen_order; /* By a date that could be read in only one way. */
    bool orders_differ;
    int64_t previous_ns;
    bool assumed_utc, assumed_year; /* Set once that has happened, as is */
    bool lacked_setting;            /* this, when a time is refused for want of `zone` or `order`. */

    uint64_t asked; /* A hash of the zone and the minute that `answer` is for. */
    zone_offsets answer;
} calendar;

bool calendar_resolve(calendar *c, const stamp *written, int64_t *time_ns, error *err);
