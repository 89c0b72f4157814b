/* series_definition.h: reads the rows of the table `series`, which say what the numbers in a point's row stand for.
 *
 * As in the tables, a *stream* is one metric of one source, and a series is a stream with one set of attributes. */
#pragma once

#include "store/clickhouse/read/scan_state.h"

typedef struct {
    uint64_t stream, series;
} ch_series_key;

typedef struct {
    ch_series_key key;
    source source;
    metric metric;
    series series; /* It points to the two members above. */
} ch_series_definition;

/* Begins a statement that selects the definitions of the scan's days, each perhaps many times. The caller may append
 * more conditions, and a LIMIT 1 BY. */
ch_statement ch_select_definitions(const ch_scan_state *state);

/* Reads a row of that statement, from which `out` borrows. Returns false if the row has not all arrived. */
bool ch_read_definition(pb_reader *from, ch_series_definition *out);
