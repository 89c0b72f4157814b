/* framing.h: finds the JSON objects in a file's lines: one on each, several on one, each on several, or all in an
 * array. It matches only brackets and quotes, so that a damaged object costs none of the others. */
#pragma once

#include "cli/import/line_reader.h"

/* Zero is ready for the first line. */
typedef struct {
    buffer open; /* The lines so far of an object that has not ended. */
    line_mark start;
    size_t depth;  /* 0 if there is none. */
    size_t indent; /* Of its first line. */
    bool is_one_line;
    bool too_long;
    char last; /* That is no white space. */
} framer;

typedef struct {
    enum { FRAME_OBJECT, FRAME_CUT_SHORT, FRAME_TOO_LONG, FRAME_NO_OBJECT } kind;
    slice text; /* Lasts until the next call. */
    line_mark start;
} frame;

/* Call it until it is false, with `*rest` as the line's text at first. */
bool framer_next(framer *f, const file_line *line, slice *rest, frame *out);
/* At the end of the file: an object that is still open. */
bool framer_finish(framer *f, frame *out);
static inline bool framer_is_open(const framer *f) { return f->depth > 0; }
void framer_free(framer *f);

/* Whether the first or else most of the lines that have been read, and not taken yet, look like JSON. */
bool framer_suits(line_reader *lines, bool ended);
