/* no_data.h: tells a rule that has found nothing wrong from one that could not have, and says what that one lacks.
 *
 * A share, a percentile or an average needs rows in the window. A count of 0 is a finding: of logs always, since no
 * errors is what one hopes for, and of a task's failures or a counter's increases once that task or counter has been
 * seen. A rule on absence needs a group to miss. */
#pragma once

#include "alerts/evaluation/evaluation.h"
#include "base/units.h"

/* Sets the rule state's `no_data`. Call this after rule_state_step, with the same measurements. */
void no_data_note(const evaluation *ev, const table *measurements);

/* The rest of this file is for the kinds' `explain_no_data` functions. */

typedef struct no_data_check {
    const evaluation *ev;
    const table *measurements;
    char window[UNITS_TEXT_MAX];
    const char *matching; /* " that match the filter", or "" for a rule without a filter. */
    buffer reason;
} no_data_check;

/* Says whether `range` has any of the rule's rows. */
typedef bool row_search(const evaluation *ev, period range, bool *any, error *err);

/* Whether the rule's task or metric has been there lately. `search` is called once at most in the life of a rule state,
 * for the time before its first round; measuring notes what comes later. */
bool no_data_was_seen(const evaluation *ev, row_search *search);
/* Whether any group had rows in the newest window. */
bool no_data_has_rows(const no_data_check *check);
/* Whether any group would be missed. */
bool no_data_expects_any(const no_data_check *check);
/* Explains why a rule on absence would miss no group, if that is so. `plural` names what it misses, such as "tasks". */
void no_data_explain_absence(no_data_check *check, const char *plural);
