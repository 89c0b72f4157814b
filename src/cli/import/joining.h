/* joining.h: tells the further lines of a record, such as those of a stack trace, from the first line of the next
 * record. */
#pragma once

#include "codec/lines/line.h"

/* What the last lines of a record were: its message, or some part of a language's stack trace. */
typedef enum {
    INSIDE_MESSAGE,
    INSIDE_FRAMES,
    INSIDE_PYTHON,
    INSIDE_PYTHON_CHAIN,
    INSIDE_PYTHON_GROUP,
    INSIDE_GO,
    INSIDE_RUBY_MESSAGE,
    INSIDE_RUBY,
    INSIDE_RUST_PLACE,
    INSIDE_RUST,
} join_context;

/* What is known of a record of text, for deciding about its next line. */
typedef struct {
    size_t indent;       /* The indentation of its first line. */
    uint64_t first_hash; /* The hash of that line's text. */
    uint64_t tags_hash;  /* The hash of the tags in brackets that the line starts with. */
    uint64_t author;
    bool is_warning_or_worse;
    bool has_time;
    bool has_level;
    join_context inside;
    size_t blank_lines; /* The blank lines since its last line, which the caller counts. */
} join_state;

/* Returns the state of a record that has only its first line. */
join_state joining_begin(const line_shape *first, unsigned severity);
/* Returns whether a line that is not blank belongs to the record, and if so updates the state. `has_timestamp` is that
 * of the line's envelope. */
bool joining_continues(join_state *s, const line_shape *next, bool has_timestamp);
