/* record_reader.h: selects some of the columns of spans or logs, and makes records of them again. */
#pragma once

#include "store/clickhouse/read/scan_state.h"

/* Every record gets its source, and its kind and status or its severity. A set of these bits says what else it gets. */
enum {
    CH_FIELD_TEXT = 1 << 0,
    CH_FIELD_LABEL = 1 << 1,
    CH_FIELD_DURATION = 1 << 2,
    CH_FIELD_IDS = 1 << 3,
    CH_FIELD_NAMED_ATTRIBUTES = 1 << 4, /* Only the attributes in the state's `used_names`. */
    CH_FIELD_ATTRIBUTES = 1 << 5,
    CH_FIELD_REST = 1 << 6, /* Everything else, except the time. */
    CH_FIELDS_ALL =
        CH_FIELD_TEXT | CH_FIELD_LABEL | CH_FIELD_DURATION | CH_FIELD_IDS | CH_FIELD_ATTRIBUTES | CH_FIELD_REST,
};

/* Fills the state's `sources` with those of the scan's days, or, if `of_exceptions`, with those of the rows whose
 * exceptions are in its range. A scan does this before it reads any record. */
bool ch_load_sources(ch_scan_state *state, bool of_exceptions, error *err);

/* Fills the state's `key_unused` and `used_names`, from the summary. A scan may do this after ch_load_sources. */
bool ch_find_unused_keys(ch_scan_state *state, error *err);

/* Returns the fields that the scan's filter looks at. */
unsigned ch_filter_fields(const ch_scan_state *state);

typedef struct {
    ch_scan_state *state;
    unsigned fields;
    record row; /* The last record read. It borrows from the reply, and is to be skipped if its source is NULL. */
    /* `row` points to these. */
    slice text, label, extra, severity_text;
    buffer attributes, pointers;
} ch_record_reader;

ch_record_reader ch_record_reader_for(ch_scan_state *state, unsigned fields);
void ch_record_reader_free(ch_record_reader *reader);

/* Appends the columns of the reader's fields. The time is not among them. */
void ch_put_record_columns(const ch_record_reader *reader, ch_statement *s);

/* Begins a statement that selects the time and those columns of each row that the filter may match, at any time. The
 * caller may append more conditions. */
ch_statement ch_select_records(ch_record_reader *reader);

/* Reads those columns into `row`, whose time is then 0. It fails only if memory is refused: if the row has not all
 * arrived, `from` is broken afterwards. */
bool ch_read_record(ch_record_reader *reader, pb_reader *from, error *err);
