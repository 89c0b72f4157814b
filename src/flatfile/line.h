/* line.h: one line of a collection's file, which is a document or the note that a document was deleted. */
#pragma once

#include "flatfile/flatfile.h"

typedef struct {
    slice id;
    slice text;    /* The line, without the white space around it. */
    size_t offset; /* Where `text` lies in the file. */
    bool deleted;
} document_line;

/* Checks all of `text` and parses it. An id with escapes is decoded into `scratch`. The caller sets `offset`. */
bool line_parse(slice text, buffer *scratch, document_line *line, error *err);
/* Returns the id of a line that has been checked before, and reads no further. It is empty if the line has none. */
slice line_id(slice text, buffer *scratch);
/* Whether `text` is the start of a JSON object and no more, as a write that was cut short leaves it. */
bool line_is_cut_short(slice text);

/* Checks a change, and appends its line without a newline. */
bool line_format(const flatfile_change *change, buffer *out, error *err);
