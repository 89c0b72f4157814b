/* exception_reader.h: decodes the exceptions that a segment's summary lists. docs/formats/summary.md has the bytes. */
#pragma once

#include "model/exceptions/exception.h"
#include "store/segment/read/summary_reader.h"

/* A part of the summary that holds exceptions, with the earliest and the latest of their times. */
typedef struct {
    int64_t min_ns, max_ns;
    extent where;
} exception_part;

/* Reads the next entry of the list in summary.exceptions. Returns false at its end. */
bool exception_reader_next_part(pb_reader *list, exception_part *out);

/* Reads the next exception of a decompressed part, into which it points. `out` must hold the exception before, or zeros
 * for the first. Returns false at the end, or with `r->broken` set if the part is malformed. */
bool exception_reader_next(pb_reader *r, const summary *s, exception *out);
