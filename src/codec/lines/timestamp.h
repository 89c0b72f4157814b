/* timestamp.h: recognises a time in the ways that programs write one. What it means is for calendar.h to say. */
#pragma once

#include "base/slice.h"

typedef enum {
    STAMP_EPOCH,      /* A count since 1970, in `epoch_ns`. */
    STAMP_DATE,       /* The year, the month and the day are known for what they are. */
    STAMP_NO_YEAR,    /* As in syslog. */
    STAMP_YEAR_LAST,  /* 01/02/2026: `month` and `day` are in the order in which they came. */
    STAMP_SHORT_YEAR, /* 01/02/26: so are all three, as `month`, `day` and `year`. */
} stamp_form;

typedef struct {
    slice text;
    stamp_form form;
    int64_t epoch_ns;
    int year, month, day, hour, minute, second, fraction_ns;
    bool has_offset;
    int offset_s;
    bool has_vague_zone; /* A name that gives no offset, such as IST, which is in India, Ireland and Israel. */
    slice region;        /* Such as Europe/Berlin, or empty. */
} stamp;

/* Takes a date with a time of day off the start of `text`. Its numbers need not be those of a real date. */
bool stamp_take(slice *text, stamp *out);
/* The same for "0131 12:00:00", which is a time only where one is expected. */
bool stamp_take_month_and_day(slice *text, stamp *out);
/* The whole text is a number of seconds, milliseconds, microseconds or nanoseconds. Its size tells which, for the years
 * from 1973 to 2262. */
bool stamp_from_number(slice text, stamp *out);
/* The whole text is either of those. */
bool stamp_parse(slice text, stamp *out);
/* The whole text is an offset such as +02:00. */
bool stamp_parse_offset(slice text, int *offset_s);

static inline bool stamp_is_absolute(const stamp *s) {
    return s->form == STAMP_EPOCH || (s->form == STAMP_DATE && s->has_offset);
}
