/* versions.h: which versions of each service sent spans or logs, and when. */
#pragma once

#include "query/query.h"

/* A version that sent nothing for this long before the range has been deployed within it. */
#define VERSIONS_LOOKBACK_NS DAY_NS

typedef struct {
    slice service, version;
    int64_t first_ns, last_ns;   /* The starts of the first and the last step that have a row. */
    uint64_t rows[SIGNAL_COUNT]; /* Metric points are not counted. */
    bool deployed;               /* It first appeared within the range. */
    bool current;                /* Of its service's versions, it sent the newest row. */
} version_row;

/* Lists one page of the versions, in order of their first step. It sets the query's `filter_is_shared`. */
bool query_versions(query *q, query_page *page, version_row **rows, size_t *count, error *err);
