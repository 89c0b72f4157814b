/* prefix.h: finds the time and the level with which a line of plain text begins. */
#pragma once

#include "codec/lines/fields.h"
#include "codec/lines/timestamp.h"

typedef struct {
    bool has_time;
    timestamp time;
    bool has_clock; /* It starts with a time of day, which says too little to be its time. */
    slice level;    /* Empty if there is none. */
    int priority;   /* From syslog's <N>, or else -1. */
    slice message;  /* What follows the time and the level; or the whole line, if that would leave anything else out. */
    bool is_header; /* It starts as a record does, so it continues none. */
} line_prefix;

/* Reads the start of one line. The result borrows from it. */
line_prefix prefix_read(slice line);
/* Takes syslog's "<34>", or "<34>1 " in the newer form, and gives the priority from 0 to 7. */
bool prefix_take_priority(slice *text, int *priority);

/* Returns the line without a terminal's codes for colour, in the list's memory if it had any. */
slice prefix_strip_colours(slice line, field_list *memory);
