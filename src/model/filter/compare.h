/* compare.h: applies one term's test to one value. Only this folder includes it.
 *
 * Both functions use `scratch` as working memory. If that buffer has failed afterwards, their result means nothing. */
#pragma once

#include "model/filter/filter.h"

bool compare_text(const filter_term *term, slice text, buffer *scratch);

/* An array passes the test if any of its items does. Only a search for words looks at the members of a map. */
bool compare_value(const filter_term *term, value v, buffer *scratch);
