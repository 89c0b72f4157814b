/* line.h: reads one line that a program logged. `pintail import` and the OTLP decoder both call this.
 *
 * A line is first taken out of its envelope (envelope.h). Then it is read with line_read, or with line_read_object if
 * it is a JSON object that is no envelope. A caller that joins lines makes the builder's message the whole record, and
 * line_finish comes last. Nothing here fails but for want of memory, which `fields.failed` says. */
#pragma once

#include "codec/lines/envelope.h"

typedef struct {
    calendar *dates; /* NULL if times are not wanted. */
    bool only_text;  /* No fields are looked for. */
} line_options;

/* What a caller needs to know for joining lines into records. */
typedef struct {
    slice text;      /* The whole line, without colours or space at its end. It is empty for a blank line. */
    bool has_fields; /* It is a record of its own, and no other line belongs to it. */
    bool is_header;  /* It starts as a record does. */
    bool has_time;   /* A time of day without a date counts too. */
    bool has_level;
    /* PostgreSQL and Xdebug repeat the header on each line of a message. Such a line is a detail, and belongs to the
     * record before it if that has the same author. It is 0 for the lines of other programs. */
    uint64_t author;
    bool is_detail;
} line_shape;

/* Reads the text of an envelope into the builder. It may have more lines, such as a stack, after the first. */
line_shape line_read(log_builder *b, const envelope *from, const line_options *options);
/* Reads a JSON object whose fields the builder has already. `line` is the message if none of them is one. */
void line_read_object(log_builder *b, slice line, calendar *dates);
/* Makes the log an exception if its message holds a stack. */
void line_finish(log_builder *b);
