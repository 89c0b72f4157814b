/* compare.h: which values set a selection of spans or logs apart from the others, judging by all of them. */
#pragma once

#include "query/pages/contrast.h"

/* It selects those of the query's rows that match the filter, from `from_ns` to before `to_ns`. */
typedef struct {
    slice filter;
    int64_t from_ns, to_ns;
} compared_selection;

typedef struct {
    slice written;        /* The key as a filter spells it. */
    bool is_in_selection; /* The selection's filter names it. */
    contrast_value *values;
    size_t value_count; /* There is at least one. */
} compared_key;

typedef struct {
    row_counts total;
    compared_key *keys; /* The most telling comes first. */
    size_t count;
    bool more;
} comparison;

/* Lists the `limit` most telling keys. */
bool query_compare(query *q, signal_kind signal, compared_selection selection, size_t limit, comparison *out,
                   error *err);
