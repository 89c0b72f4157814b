/* column_filter.h: decides a term once for each entry of a column.
 *
 * The matcher has the last word. What is decided here without it is what needs no reading of the language: numbers in a
 * range, equal bytes, and what a prefilter rules out or proves. */
#pragma once

#include "model/block/column.h"
#include "model/filter/match.h"

/* Gives a byte for each code that a selected row has, as selection_by_code takes them. It is 1 if match_value returns
 * `wanted` for that entry. CODE_ABSENT does not match. The bytes live in `memory`. */
bool column_filter(const value_column *c, row_selection rows, matcher *m, const filter_term *term, bool wanted,
                   arena *memory, uint8_t **passes, error *err);
