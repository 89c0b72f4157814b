/* schema_setup.h: creates the tables of schema.h on every node, or upgrades those of an earlier release. */
#pragma once

#include "store/clickhouse/db/link.h"

/* Makes whatever is missing on each node. It fails with ERR_UNSUPPORTED if a node does not meet the requirements, or
 * has a database that this release must not touch. It may be called again at any time, also after a failure. */
bool ch_schema_prepare(ch_link *link, ch_call base, error *err);
