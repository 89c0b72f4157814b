/* requirements.h: what Pintail needs of a node: a version that is new enough, and its user's grants. */
#pragma once

#include "store/clickhouse/db/link.h"

/* Checks the node that `call` names. Whatever it lacks is an ERR_UNSUPPORTED that says how to mend it. After a failure,
 * `*reached` is false if the node is down, and true if it has refused. */
bool ch_check_requirements(ch_link *link, ch_call call, bool *reached, error *err);
