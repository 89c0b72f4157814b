/* build_lineage.h: works out a project's lineage (model/exceptions/lineage.h) from what it has stored at the upgrade.
 */
#pragma once

#include "model/exceptions/lineage.h"
#include "query/query.h"

/* Beyond this many links only a marked issue gets another. The id of any other still finds its spans and logs. */
#define BUILD_LINEAGE_LINKS_MAX 32768

typedef struct {
    const uint64_t *marked_ids; /* Old issues that must have a link, even if nothing of them is stored. */
    size_t marked_count;
    /* Ingest goes on meanwhile. Reports from this time until now have come since, and are of no old issue. */
    int64_t upgraded_ns;
} build_lineage_options;

/* It reads all old rows with exceptions, whatever the query's range and filter.
 * The links live in its results. */
bool query_build_lineage(query *q, const build_lineage_options *asked, lineage_links *out, error *err);
