/* part_verdict.h: what a part's Bloom filter and its summary say of a scan of spans or logs, before any row is read.
 * For this folder only. */
#pragma once

#include "store/sqlite/part/aggregate_summary.h"
#include "store/sqlite/part_scan.h"

typedef struct {
    /* VERDICT_NO means that no row matches, and VERDICT_YES that the summary's groups tell which do. */
    verdict overall;
    /* The request takes groups, and the summary has been read. Only then are the other members sure to be valid. */
    bool has_groups;
    bool decides_keys; /* No row has a value of its own for a key of the request. */
    aggregate_summary summary;
    verdict *group_verdicts;
} part_verdict;

/* Reads only as much as can be of use, into the scan's memory. `request` is NULL if rows are needed whatever the
 * summary says. A damaged Bloom filter or summary says nothing, if there are rows to answer from instead. */
bool part_verdict_find(part_verdict *out, part_scan *ps, const part *p, const block_request *request, error *err);
