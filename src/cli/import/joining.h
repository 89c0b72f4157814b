/* joining.h: knows the further lines of a record, such as those of a stack trace, from the start of the next. */
#pragma once

#include "codec/lines/line.h"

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
} join_place;

/* What is known of a record of text, for deciding about its next line. */
typedef struct {
    size_t indent;       /* Of its first line. */
    uint64_t first_hash; /* Of that line's text. */
    uint64_t tags_hash;  /* Of the tags in brackets that it starts with. */
    uint64_t author;
    bool is_trouble; /* Its level is warn or worse. */
    bool has_time;
    bool has_level;
    join_place inside;
    size_t blank_lines; /* Since its last line. The caller counts them. */
} join_state;

join_state joining_begin(const line_shape *first, unsigned severity);
/* Whether a line that is not blank belongs to the record. `has_timestamp` is that of the line's envelope. */
bool joining_continues(join_state *s, const line_shape *next, bool has_timestamp);
