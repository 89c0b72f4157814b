/* compare.h: applies one term's test to one value. Only this folder includes it. */
#pragma once

#include "base/regex.h"
#include "model/filter/filter.h"

typedef struct {
    const filter_term *term;
    regex *pattern;  /* The term's regular expression, if it has one. */
    buffer *scratch; /* Working memory. If it has failed afterwards, a result means nothing. */
} comparison;

bool compare_text(const comparison *c, slice text);

/* An array passes the test if any of its items does. Only a search for words looks at the members of a map. */
bool compare_value(const comparison *c, value v);
