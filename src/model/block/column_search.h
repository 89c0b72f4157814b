/* column_search.h: applies a prefilter to all the entries of a column at once, by searching their bytes as one text. */
#pragma once

#include "base/cancel.h"
#include "model/block/column.h"
#include "model/filter/filter.h"
#include "model/prefilter/prefilter.h"

/* `verdicts` has a VERDICT_MAYBE for each code. This changes those of strings that it can tell to pass, or not to pass,
 * the test that the prefilter was made of. It may skip the entries that no selected row has. It works in `memory`, and
 * `stop` may be NULL. */
bool column_search(const value_column *c, row_selection rows, const prefilter *p, const cancel *stop, arena *memory,
                   uint8_t *verdicts, error *err);
