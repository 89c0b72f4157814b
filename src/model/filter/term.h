/* term.h: gives a term's key and value their meaning. For this folder only. */
#pragma once

#include "model/filter/filter.h"

/* The term has its field and text, and TEST_EQUAL or a comparison. */
bool term_interpret(filter_term *term, bool quoted, bool shared, arena *memory, error *err);
