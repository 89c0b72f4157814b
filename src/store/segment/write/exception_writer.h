/* exception_writer.h: lists a segment's exceptions in its summary, in parts of bounded size. The list has all that most
 * pages of issues need, so they read no rows. */
#pragma once

#include "model/exceptions/exception.h"
#include "store/segment/write/summary_writer.h"

/* A writer of zeros, with `summary` set, is empty. A lack of memory is reported when the summary is saved. */
typedef struct {
    summary_writer *summary;
    bool cut; /* Some type or message was longer than what is kept of it. A caller that copies exceptions may
               * set this. */

    buffer part;                         /* The exceptions that are not in the file yet. */
    int64_t min_ns, max_ns, previous_ns; /* The earliest, the latest and the last of their times. */
    buffer parts;                        /* The list of the parts that are. */
    buffer scratch;
    table issues;         /* The first and the last time of each fingerprint. */
    bool issues_unlisted; /* The fingerprints are too many to list. */
} exception_writer;

/* Adds each exception that a span or a log reports. */
void exception_writer_add_record(exception_writer *w, const record *row, uint32_t source_number);
/* Adds an exception that has its fingerprint already. A segment without rows gets only the masked form of
 * the message. */
void exception_writer_add(exception_writer *w, const exception *e, uint32_t source_number);
/* Puts the fields on exceptions into the summary's root, and frees the writer. */
void exception_writer_finish(exception_writer *w);
