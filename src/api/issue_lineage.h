/* issue_lineage.h: each project's lineage of issues (model/exceptions/lineage.h), as the catalog keeps it. */
#pragma once

#include "catalog/dump.h"
#include "query/query.h"

/* Tells whether this catalog has yet to establish the lineage. A follower's catalog never has to. */
bool issue_lineage_is_due(catalog *c);
/* Works out every project's lineage from what was stored before the first call, and hands the marks of old issues to
 * their heirs. It may be interrupted at any point, and called again. issue_upgrade.h runs it. */
bool issue_lineage_establish(catalog *c, engine *e, account *memory, cancel *stopping, error *err);
/* Call this once the catalog has taken another server's settings. If that was of a release with the fingerprint's
 * version 1, the issues that it had marked go on under their old ids. */
bool issue_lineage_adopt(catalog *c, const catalog_dump *adopted, account *memory, error *err);

/* Gives the query its project's lineage, which lives in its results. */
bool issue_lineage_load(catalog *c, query *q, error *err);
/* Loads the lineage only if the query's filter names an issue. */
bool issue_lineage_load_for_filter(catalog *c, query *q, error *err);
