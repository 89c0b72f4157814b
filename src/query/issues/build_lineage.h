/* build_lineage.h: works out a project's lineage (model/exceptions/lineage.h) from what it has stored when it is
 * upgraded from version 1 of the fingerprint. */
#pragma once

#include "model/exceptions/lineage.h"
#include "query/query.h"

/* Beyond this many links only a marked issue gets another. The id of any other still finds its spans and logs. */
#define BUILD_LINEAGE_LINKS_MAX 32768

typedef struct {
    const uint64_t *marked_ids; /* Someone has resolved or ignored these old issues, so each must get a link. */
    size_t marked_count;
    /* Ingest goes on meanwhile. The reports from this time until now came after the upgrade, and so they belong to no
     * old issue. */
    int64_t upgraded_ns;
} build_lineage_options;

/* Reads all old rows that have exceptions, whatever the query's range and filter. The links live in its results. */
bool query_build_lineage(query *q, const build_lineage_options *options, lineage_links *out, error *err);
