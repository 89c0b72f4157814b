/* issue_upgrade.h: establishes the lineage of issues (issue_lineage.h) on a thread of its own. That reads every old row
 * with an exception, which may take minutes, so the server goes on meanwhile and only issues wait.
 *
 * A process has one upgrade at a time. These functions may be called from any thread. */
#pragma once

#include "catalog/catalog.h"
#include "store/engine.h"

/* Starts the upgrade, unless it is running or done. */
bool issue_upgrade_begin(catalog *c, engine *e, budget *memory, error *err);
/* Starts the upgrade, also if it has failed before, and waits for it. Once it has run for ten seconds, this no longer
 * waits, and fails with ERR_BUSY. */
bool issue_upgrade_await(catalog *c, engine *e, budget *memory, error *err);
bool issue_upgrade_is_running(void);
/* Cancels the upgrade and waits for its thread. Call it before the catalog and the engine close. The next start of the
 * server begins the upgrade anew. */
void issue_upgrade_stop(void);
