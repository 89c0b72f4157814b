/* record_reader.h: selects some of the columns of spans or logs, and makes records of them again. */
#pragma once

#include "store/clickhouse/read/attribute_names.h"

/* Fills the state's `sources` with those of the scan's days, or, if `of_exceptions`, with those of the rows whose
 * exceptions are in its range. A scan does this before it reads any record. */
bool ch_load_sources(ch_scan_state *state, bool of_exceptions, error *err);

typedef struct {
    ch_scan_state *state;
    block_fields fields;
    size_t named_count; /* How many of the state's `used_names` it reads as single attributes: all or none. */
    ch_attribute_column named_from;
    bool has_left_out; /* The last record lacks one of those, since the dimensions have left out its value. */
    record row; /* The last record read. It borrows from the reply, and is to be skipped if its source is NULL. */
    /* `row` points to these. */
    slice text, label, extra, severity_text;
    buffer attributes, pointers;
} ch_record_reader;

/* Its records have their source and these fields, of which BLOCK_OTHER_ATTRIBUTES means all attributes. With
 * `takes_named`, they have at least the attributes in the state's `used_names`. The time is left to the caller. */
ch_record_reader ch_record_reader_for(ch_scan_state *state, block_fields fields, bool takes_named);
void ch_record_reader_free(ch_record_reader *reader);

typedef enum {
    CH_OF_ROW,   /* The record is a row, or a cell of a summary. */
    CH_OF_GROUP, /* It stands for a group of rows, which agree in what ch_put_group_keys writes. */
} ch_record_origin;

/* Appends the columns of the reader's fields, each after a comma. */
void ch_put_record_columns(const ch_record_reader *reader, ch_statement *s, ch_record_origin origin);

/* The fields by which rows can be grouped, as they can by single attributes. A group gets any other from any one row.
 */
#define CH_GROUPED_FIELDS (SUMMARY_FIELDS | BLOCK_TEXT | BLOCK_EVENT_NAME)

/* Appends the keys of a GROUP BY for the reader's share of those, each after a comma. */
void ch_put_group_keys(const ch_record_reader *reader, ch_statement *s);

/* Reads those columns into `row`, whose time is then 0. It fails only if memory is refused: if the row has not all
 * arrived, `from` is broken afterwards. */
bool ch_read_record(ch_record_reader *reader, pb_reader *from, error *err);
