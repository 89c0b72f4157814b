/* top_values.h: lists the commonest values of the keys that a census names. The counts are exact however many values
 * there are, since they are added up in a group_table. */
#pragma once

#include "query/scan/census.h"
#include "query/suggestions.h"

typedef struct {
    slice contains; /* Only the values that hold this text count, in upper or lower case. */
    size_t limit;   /* The most values of each key. */
} top_values_request;

/* Takes the census, and fills in a list for each key that the plan names. The plan has no selection, and its sink gets
 * only the keys that the census finds. */
bool top_values_count(census *c, census_plan plan, top_values_request request, value_list *lists, error *err);
