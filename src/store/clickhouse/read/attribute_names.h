/* attribute_names.h: finds the attributes of spans or logs that a scan looks at, so that it reads no others.
 *
 * The summary lists the names that the rows of each hour have. A key that leads to none of those is decided by the
 * source alone. One that reaches into maps needs the attributes that may be those maps. */
#pragma once

#include "store/clickhouse/read/scan_state.h"

/* Fills the state's `key_unused` and `used_names` for the filter and the request, which may be NULL. It also feeds the
 * scan's sink for keys. Call ch_load_sources first. */
bool ch_find_used_names(ch_scan_state *state, const block_request *request, error *err);

/* After that, this says whether the filter looks at a single attribute that some row has. */
bool ch_filter_uses_names(const ch_scan_state *state);

/* Returns the fields that some terms or keys look at, beside single attributes. */
block_fields ch_fields_of_terms(const filter_term *const *terms, size_t count);

/* Where a statement takes the values of single attributes from. */
typedef enum {
    CH_IN_ATTRIBUTES,
    CH_IN_DIMENSIONS, /* This is several times as quick, but any value may be the one byte CH_LEFT_OUT. */
} ch_attribute_column;

/* Begins a statement as ch_select does, for one that goes through rows by the million. */
ch_statement ch_select_many_rows(const ch_scan_state *state, ch_attribute_column column);

/* Appends an expression for the stored value of a row's attribute, which is empty if the row lacks it. */
void ch_put_attribute(ch_statement *s, slice name, ch_attribute_column column);

/* Appends " AND ", and the condition that a row's dimensions leave out the value of one of the `used_names`. */
void ch_put_left_out(const ch_scan_state *state, ch_statement *s);
