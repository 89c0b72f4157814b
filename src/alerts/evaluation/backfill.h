/* backfill.h: evaluates earlier windows again, because late rows have fallen into them or rounds were missed. A group
 * that turns out to have been bad for long enough fires then, as it would have on time. */
#pragma once

#include "alerts/evaluation/evaluation.h"

/* Whether late rows could make the rule fire. */
bool backfill_applies(const alert_rule *rule);
/* Call this once the newest window has been evaluated. What fails, or does not fit in the time, goes to the backlog. */
void backfill_run(evaluation *ev, const late_minutes *late);
/* Extends `p` to cover `more`. Either may be empty. */
void period_widen(period *p, period more);
