/* log_builder.h: one log record while it is being put together. */
#pragma once

#include "codec/lines/calendar.h"
#include "codec/lines/fields.h"
#include "model/record.h"

/* A zeroed builder is empty. Its slices are static, or point into the line or into the memory of `fields`. */
typedef struct {
    int64_t time_ns;  /* It is 0 if the log has no time. */
    bool time_is_bad; /* The log has a time that cannot be used, for the reason in `time_problem`. */
    uint8_t severity;
    uint8_t flags;
    slice severity_text;
    slice service;
    slice message;
    trace_id trace;
    span_id span;
    field_list fields; /* The fields that are not `taken` become the log's attributes. */
    error time_problem;
} log_builder;

/* Empties the builder for the next line, and keeps its memory. */
void log_builder_clear(log_builder *b);
void log_builder_free(log_builder *b);

/* Gives the log the time that a timestamp stands for. Returns false if the timestamp was not used. A time that the log
 * has already, from an envelope, gives way only to an absolute timestamp. With NULL for `dates`, here and wherever else
 * this folder takes a calendar, a time is recognised but not worked out. */
bool log_builder_set_time(log_builder *b, calendar *dates, const timestamp *written);
/* Sets the level. Any text will do, but only a known one gives a `severity`. */
void log_builder_set_level(log_builder *b, slice text);
/* Sets the level by syslog's number for it, from 0 to 7. */
void log_builder_set_priority(log_builder *b, unsigned priority);

/* Adds the attributes that make the log an exception, unless it has them. Any of the three may be empty. */
void log_builder_add_exception(log_builder *b, slice type, slice message, slice stack);
