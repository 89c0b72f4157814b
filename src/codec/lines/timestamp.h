/* timestamp.h: recognises a time in the ways that programs write one. What it means is for calendar.h to say. */
#pragma once

#include "base/slice.h"

typedef enum {
    TIMESTAMP_EPOCH,      /* A count since 1970, in `epoch_ns`. */
    TIMESTAMP_DATE,       /* The year, the month and the day are known for what they are. */
    TIMESTAMP_NO_YEAR,    /* As in syslog. */
    TIMESTAMP_YEAR_LAST,  /* 01/02/2026: `month` and `day` are in the order in which they came. */
    TIMESTAMP_SHORT_YEAR, /* 01/02/26: `month`, `day` and `year` are in the order in which they came. */
} timestamp_form;

typedef struct {
    slice text;
    timestamp_form form;
    int64_t epoch_ns;
    int year, month, day, hour, minute, second, fraction_ns;
    bool has_offset;
    int offset_s;
    bool has_vague_zone; /* A name that gives no offset, such as IST, which is in India, Ireland and Israel. */
    slice region;        /* Such as Europe/Berlin, or empty. */
} timestamp;

/* Takes a date with a time of day off the start of `text`. Its numbers need not be those of a real date. */
bool timestamp_take(slice *text, timestamp *out);
/* Takes a date and time in the form "0131 12:00:00", which is a time only where one is expected. */
bool timestamp_take_month_and_day(slice *text, timestamp *out);
/* Parses a text that is wholly a number of seconds, milliseconds, microseconds or nanoseconds. Its size tells which,
 * for the years from 1973 to 2262. */
bool timestamp_from_number(slice text, timestamp *out);
/* Parses a text that is wholly such a number, or a date with a time of day. */
bool timestamp_parse(slice text, timestamp *out);
/* Parses a text that is wholly an offset such as +02:00. */
bool timestamp_parse_offset(slice text, int *offset_s);

/* Returns whether it names a moment without help from a zone or a date order. */
static inline bool timestamp_is_absolute(const timestamp *t) {
    return t->form == TIMESTAMP_EPOCH || (t->form == TIMESTAMP_DATE && t->has_offset);
}
