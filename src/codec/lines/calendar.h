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

/* Parses "UTC", "local", an offset, or a name such as Europe/Berlin. */
bool time_zone_parse(slice text, time_zone *out, error *err);

/* The state for one file, whose earlier times can decide what a later one leaves open. The caller sets the first three
 * members and zeroes the rest. */
typedef struct {
    time_zone zone;
    date_order order;  /* The order that the user gave, if any. */
    int64_t newest_ns; /* No time without a year is much later than this; 0 for the present. */

    date_order seen_order; /* The order shown by a date that could be read in only one way. */
    bool orders_differ;    /* Whether such dates have shown both orders. */
    int64_t previous_ns;
    bool assumed_utc, assumed_year; /* Each is set once a time has needed that assumption. */
    bool lacked_setting;            /* It is set once a time is refused for want of `zone` or `order`. */

    uint64_t asked; /* A hash of the zone and the minute that `answer` is for. */
    zone_offsets answer;
} calendar;

/* Sets `*time_ns` to the moment that `written` stands for. Fails with ERR_INVALID, in words for the user, if that is
 * ambiguous or does not exist. */
bool calendar_resolve(calendar *c, const timestamp *written, int64_t *time_ns, error *err);
