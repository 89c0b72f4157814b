/* contrast.h: how well the values of one key tell selected rows from the others. docs/facets.md gives the rules. */
#pragma once

#include "query/scan/frequent_values.h"
#include "query/scan/number_ranges.h"

#define CONTRAST_VALUES_MAX 10

typedef enum { CONTRAST_VALUE, CONTRAST_ABSENCE, CONTRAST_RANGE } contrast_kind;

typedef struct {
    contrast_kind kind;
    slice text;      /* An absence has none. */
    double from, to; /* Only a range has these, as a number_range does. */
    slice filter;    /* A term that finds its rows. */
    row_counts rows;
    double selected_share, other_share;
    double score;
} contrast_value;

/* Whether a value in so many of the rows is common enough to be listed. */
bool contrast_is_common(row_counts rows, row_counts total);

/* What was counted for one key. The counts of its values are exact, unless they are not common. */
typedef struct {
    row_counts total;
    const census_key *key; /* It is of the census that gave the total and the ranges. */
    frequent_value_list values;
    const number_ranges *ranges;
} contrast_counts;

/* Gives the key's most telling values in order, and returns their number. They have no filters yet, ranges have no
 * texts, and the other texts are borrowed. */
size_t contrast_rank(const contrast_counts *counts, contrast_value best[static CONTRAST_VALUES_MAX]);

/* Returns less than 0 if `a` is the more telling, and 0 if they are equally so. */
int contrast_compare(const contrast_value *a, const contrast_value *b);

/* Gives a ranked value its text and its filter, in the query's results. `key` is spelt as in a filter. */
bool contrast_describe(query *q, slice key, contrast_value *v, error *err);
