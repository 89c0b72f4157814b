/* record_reader.h: selects some of the columns of spans or logs, and makes records of them again. */
#pragma once

#include "store/clickhouse/scan_state.h"

/* Every record gets its source, and its kind and status or its severity. These are the other parts. */
enum {
    PART_TEXT = 1,
    PART_LABEL = 2,
    PART_DURATION = 4,
    PART_IDS = 8,
    PART_NAMED_ATTRIBUTES = 16, /* Those in `used_names`. */
    PART_ATTRIBUTES = 32,
    PART_REST = 64,
    PARTS_ALL = 127 - PART_NAMED_ATTRIBUTES,
};

/* Reads the sources of the scan's days, or, for `of_exceptions`, of the rows whose exceptions are in its range. */
bool ch_load_sources(ch_reading *r, bool of_exceptions, error *err);
/* Sets `key_unused` and `used_names`. Call it after ch_load_sources. */
bool ch_find_unused_keys(ch_reading *r, error *err);
/* The parts that matching looks at. */
unsigned ch_filter_parts(const ch_reading *r);

typedef struct {
    ch_reading *reading;
    unsigned parts;
    record row; /* Borrows from the reply. Its source is NULL if it is to be skipped. */
    slice text, label, extra, severity_text;
    buffer attributes, pointers;
} ch_record_reader;

ch_record_reader ch_record_reader_for(ch_reading *r, unsigned parts);
void ch_record_reader_free(ch_record_reader *reader);

/* Appends the columns, with none of time among them. */
void ch_put_record_columns(const ch_record_reader *reader, ch_statement *s);
/* Begins a statement that selects the time and those columns of each row that the filter may match. */
ch_statement ch_select_records(ch_record_reader *reader);
/* Reads the columns into `row`. False if memory is refused. */
bool ch_read_record(ch_record_reader *reader, pb_reader *from, error *err);

/* scan_newest, for a sink that needs only some parts. Its limit may be SIZE_MAX. */
bool ch_search(ch_reading *r, record_spec *spec, unsigned parts, error *err);
