/* log_builder.h: one log record while it is being put together. */
#pragma once

#include "codec/lines/calendar.h"
#include "codec/lines/fields.h"
#include "model/record.h"

/* Zero is an empty one. Its slices are static, or point into the line or into the memory of `fields`. */
typedef struct {
    int64_t time_ns;  /* 0 if it has none. */
    bool time_is_bad; /* It has a time that cannot be used, for the reason in `time_problem`. */
    uint8_t severity;
    uint8_t flags;
    slice severity_text;
    slice service;
    slice message;
    trace_id trace;
    span_id span;
    field_list fields; /* Those that are not taken are its attributes. */
    error time_problem;
} log_builder;

void log_builder_clear(log_builder *e);
void log_builder_free(log_builder *e);

/* Gives it the time that a stamp stands for, and is false if the stamp was not used. A time that it has already, from
 * an envelope, gives way only to a stamp that leaves nothing open. With NULL for `dates`, here and wherever else this
 * folder takes a calendar, a time is recognised but not worked out. */
bool log_builder_set_time(log_builder *e, calendar *dates, const stamp *written);
/* Any text will do as a level, but only a known one has a number. */
void log_builder_set_level(log_builder *e, slice text);
/* By syslog's numbers, from 0 to 7. */
void log_builder_set_priority(log_builder *e, unsigned priority);

/* Adds the attributes that make it an exception, unless it has them. Any of the three may be empty. */
void log_builder_add_exception(log_builder *e, slice type, slice message, slice stack);
