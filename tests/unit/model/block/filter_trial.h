/* filter_trial.h: holds block_filter to match_filter, for the unit test and the fuzzer. */
#pragma once

#include "model/block/block.h"

#define TRIAL_ROWS_MAX 256

/* The attributes that have columns, unless a row's value is of another type: "s" for strings, "b" for booleans, and "n"
 * for integers, doubles and strings. The key "o" has none. */
enum { TRIAL_KEY_S, TRIAL_KEY_B, TRIAL_KEY_N, TRIAL_KEY_O, TRIAL_KEY_COUNT };
extern const attribute_key trial_keys[TRIAL_KEY_COUNT];

typedef enum {
    LAID_OUT_AS_RECORDS,
    LAID_OUT_FLAT,         /* Each row has an entry of its own. */
    LAID_OUT_AS_DICTIONARY /* Equal values share one. */
} trial_layout;

/* Filters the selected rows as a block, and each by itself. Fails, and says which row, if those differ or if an index
 * would miss a row that matches. It adds how many match to `*matched`. */
bool filter_trial(const filter *f, const record *rows, size_t count, row_selection selected, trial_layout layout,
                  size_t *matched, error *err);
