/* term.h: gives a term's key and value their meaning. The parser and the builder both make their terms here, so a built
 * term means what its spelling does. Only this folder includes it. */
#pragma once

#include "model/filter/filter.h"

/* Works out the rest of a term that has its `field`, `key` and `text`, and TEST_EQUAL, TEST_REGEX or a comparison for
 * its `test`. Stars in a `quoted` text are ordinary characters. `shared` is as for filter_parse_shared. A value that
 * does not suit the field is ERR_INVALID. */
bool term_interpret(filter_term *term, bool quoted, bool shared, arena *memory, error *err);

/* Turns the term's TEST_EQUAL or comparison into a TEST_RANGE, for a value that stands for the numbers from `low` to
 * `high`. Most values stand for one number, but the name of a severity stands for four. */
void term_set_range(filter_term *term, int64_t low, int64_t high);

/* The key of a built-in field. It is empty for TERM_TEXT, whose key depends on the subject, and for attributes. */
slice term_field_name(term_field field);
