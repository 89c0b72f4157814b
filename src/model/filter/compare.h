/* compare.h: applies one term's test to one value. If `scratch` fails, the result means nothing. */
#pragma once

#include "model/filter/filter.h"

bool compare_text(const filter_term *term, slice text, buffer *scratch);
bool compare_value(const filter_term *term, value v, buffer *scratch);
