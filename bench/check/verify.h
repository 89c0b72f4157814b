/* verify.h: checks a server's answers against the ledger, by the meanings in docs/api.md.
 *
 * The answers are collected first, and then one pass over the regenerated rows checks them all. Knowing the answer
 * makes even a percentile cheap to check exactly: it is enough to count the values on either side of it. */
#pragma once

#include <jansson.h>

#include "check/page_query.h"
#include "workload/request_list.h"

typedef struct {
    page_query query;
    json_t *reply;                  /* NULL for a trace that was not found. */
    size_t page_index, query_index; /* Which page asked it, and which of its questions it is. */

    /* What the audit finds. */
    bool wrong;
    error why;
    uint64_t matched_rows;
} answer;

/* Fails only if the audit itself cannot be done. */
bool verify_answers(request_list *l, answer *answers, size_t count, error *err);
