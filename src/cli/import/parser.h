/* parser.h: turns the lines of one file into records, and gives those to a shipper. */
#pragma once

#include "cli/import/framing.h"
#include "cli/import/pending.h"
#include "cli/import/shipper.h"

typedef enum {
    FORMAT_AUTO,  /* FORMAT_JSON or FORMAT_MIXED, as the start of the file suggests. */
    FORMAT_JSON,  /* JSON objects, laid out in any way. Anything else is a bad line. */
    FORMAT_MIXED, /* A line is JSON if it is a whole object, and otherwise text. */
    FORMAT_TEXT,  /* Every line is text. */
} import_format;

typedef struct {
    import_format format;
    const char *service;  /* May be NULL. */
    const char *encoding; /* May be NULL. */
    time_zone zone;
    date_order order;
    /* Lines are read as they are written, so the time of reading can stand in for one that is missing or bad. */
    bool live;
} import_options;

typedef struct {
    const import_options *options;
    import_format format;
    shipper *out;
    transfer_report *report;
    slice resource; /* A Resource message with all but the service's name. */
    calendar dates;
    framer framer;
    /* The caller sets this while it gives lines that were written before a live import began. Their time of reading
     * says nothing, so the parser fails if their first time needs a zone or an order of dates that it was not given, or
     * if one of them needs an encoding. */
    bool in_backlog;
    unsigned noted; /* A bit for each note that the user has been given on this file. */

    pending_queue pending;
    int64_t latest_line_ns;    /* The time of the last envelope that had one. */
    uint64_t undecodable_line; /* The number of the last line that was not in the encoding, or 0. */

    buffer encoded, named; /* Scratch space for a record or request, without and with its service. */
} parser;

/* Borrows all that it is given. `modified_ns` is when the file was last written, or 0. */
void parser_init(parser *p, const import_options *options, slice resource, int64_t modified_ns, shipper *out,
                 transfer_report *report);
void parser_free(parser *p);

/* Replaces FORMAT_AUTO with a format, judging by what has been read so far. */
void parser_choose_format(parser *p, line_reader *lines, bool ended);
/* Parses a line, and gives the shipper the records that are then whole. A bad line is reported. This fails only for
 * lack of memory, or as `in_backlog` says. */
bool parser_add_line(parser *p, const file_line *line, error *err);
/* Ships the records of text that are waiting for further lines. With `ended`, which says that the file has, it also
 * ships those whose first line is not whole. */
bool parser_flush(parser *p, bool ended, error *err);

/* Returns whether parser_flush would ship anything before the end of the file. */
bool parser_is_waiting(const parser *p);
/* Returns the start of the first line that the shipper has not been given yet. */
line_mark parser_resume_mark(const parser *p, const line_reader *lines);
