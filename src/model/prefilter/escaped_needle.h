/* escaped_needle.h: where taking off escapes and terminal codes (model/escapes.h) may uncover a needle.
 *
 * If a layer of a text has the needle and the text itself has not, then there is a first escape or code inside that
 * occurrence, and the start of the needle stands before it as it is. So most escapes and codes can be dismissed by the
 * few bytes before them, and logs that are full of JSON or of colours are searched almost as fast as plain ones. */
#pragma once

#include "model/prefilter/prefilter.h"

/* Adds needles that find every escape and code which could uncover this one. It is one of a prefilter that sees through
 * escapes, and the set is empty. */
void escaped_needle_list_marks(const needle *sought, needle_set *marks);

/* Whether the character at this offset, where one of the prefilter's detours was found, may be a part of the needle. */
bool escaped_needle_may_take_detour(const needle *sought, slice text, size_t at);

/* Whether the escape or code at this offset, where one of those marks was found, may uncover the needle. */
bool escaped_needle_may_be_at(const needle *sought, slice text, size_t at);
