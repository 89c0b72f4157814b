/* exception_writer.h: the narrow table of a segment's exceptions, kept in its summary in parts of bounded size. */
#pragma once

#include "base/table.h"
#include "model/exceptions/exception.h"
#include "store/segment/summary.h"
#include "store/segment/write/builder.h"

/* Zero, with `draft`, is an empty writer. Failures surface when the summary is saved. */
typedef struct {
    draft *draft;
    buffer part, parts, scratch;
    int64_t min_ns, max_ns, previous_ns; /* Of the part. */
    bool cut;
    table groups;
    bool groups_lost; /* They were too many to list. */
} occurrence_writer;

void occurrences_add(occurrence_writer *w, const record *row, uint32_t source_number);
/* For one that is identified already. A summary without rows gets only the masked form of its message. */
void occurrences_put(occurrence_writer *w, const exception *e, uint32_t source_number);
/* Frees the writer too. */
void occurrences_finish(occurrence_writer *w);

typedef struct {
    int64_t min_ns, max_ns;
    extent where;
} occurrence_part;

/* Reads the next of the summary's list of parts. */
bool occurrences_next_part(pb_reader *list, occurrence_part *out);
/* Reads the next exception of a part; `out` starts as zeros. False at the end, or with `r->broken` set. */
bool occurrences_next(pb_reader *r, const summary *s, exception *out);
