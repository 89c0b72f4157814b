/* issue_upgrade.h: establishes the lineage of issues (issue_lineage.h) on a thread of its own. That reads every old row
 * with an exception, which may take minutes, so the server goes on meanwhile and only issues wait.
 *
 * A process has one upgrade at a time. These functions may be called from any thread. */
#pragma once

#include "catalog/catalog.h"
#include "store/engine.h"

/* Does nothing if it is running or done. */
bool issue_upgrade_begin(catalog *c, engine *e, budget *memory, error *err);
/* Begins it, also after a failure, and waits until it is done or has run for ten seconds. ERR_BUSY in that case. */
bool issue_upgrade_await(catalog *c, engine *e, budget *memory, error *err);
bool issue_upgrade_is_running(void);
/* Call this before the catalog and the engine close. The next start begins anew. */
void issue_upgrade_stop(void);
