/* requirements.h: what Pintail needs of a node: a version that is new enough, and its user's grants. */
#pragma once

#include "store/clickhouse/link.h"

/* Asks the node that `call` names. Whatever it lacks is an ERR_UNSUPPORTED that says how to mend it. `*reached` tells
 * a node that is down from one that has refused. */
bool ch_check_requirements(ch_link *link, ch_call call, bool *reached, error *err);
