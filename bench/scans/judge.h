/* judge.h: compares a reply with the right answer, by the definitions in the manual. Both functions fail with
 * ERR_INVALID if the answer is wrong, and with any other kind of error if it could not be checked. */
#pragma once

#include "scans/truth.h"

/* Checks the reply of the question's own route. */
bool judge_reply(const question *q, const truth *want, const json_t *reply, error *why);
/* Checks a reply that has the `rows` of the question in SQL. */
bool judge_rows(const question *q, const truth *want, const json_t *reply, error *why);
