/* line.h: one line of a collection's file, which is a record or the note that a record was deleted. */
#pragma once

#include "flatfile/flatfile.h"

typedef struct {
    slice id;
    slice text;    /* Without the white space around it. */
    size_t offset; /* Of `text` in the file. */
    bool deleted;
} document_line;

/* Checks all of `text`. An id with escapes is decoded into `scratch`. Leaves `offset` at zero. */
bool line_parse(slice text, buffer *scratch, document_line *line, error *err);
/* For a line that has been checked before: reads no further than its id. Empty if it has none. */
slice line_id(slice text, buffer *scratch);
/* Whether `text` is the start of a JSON object and no more, as a write that was cut short leaves it. */
bool line_is_cut_short(slice text);

/* Checks a change, and appends its line without a newline. */
bool line_format(const flatfile_change *change, buffer *out, error *err);
