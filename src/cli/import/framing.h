/* framing.h: finds the JSON objects in a file's lines: one on each, several on one, each on several, or all in an
 * array. It matches only brackets and quotes, so that a damaged object costs none of the others. */
#pragma once

#include "cli/import/line_reader.h"

/* A zeroed framer is ready for the first line. */
typedef struct {
    buffer open;      /* The lines so far of an object that has not ended. */
    line_mark start;  /* Where that object starts. */
    size_t depth;     /* How many brackets are open, so 0 between objects. */
    size_t indent;    /* The indentation of the object's first line. */
    bool is_one_line; /* The object has had only that line so far. */
    bool too_long;
    char last; /* The object's last byte that is outside a string and is not white space. */
} framer;

typedef struct {
    enum { FRAME_OBJECT, FRAME_CUT_SHORT, FRAME_TOO_LONG, FRAME_NO_OBJECT } kind;
    slice text; /* It lasts until the next call. */
    line_mark start;
} json_frame;

/* Finds the next frame that ends in this line. Set `*rest` to the line's text, and call this until it returns false. */
bool framer_next(framer *f, const file_line *line, slice *rest, json_frame *out);
/* Call this at the end of the file. If an object is still open, it gives that as FRAME_CUT_SHORT and returns true. */
bool framer_finish(framer *f, json_frame *out);
static inline bool framer_is_open(const framer *f) { return f->depth > 0; }
void framer_free(framer *f);

/* Returns whether the first, or else most, of the lines that are waiting in the reader look like JSON. It consumes none
 * of them. */
bool framer_looks_like_json(line_reader *lines, bool ended);
