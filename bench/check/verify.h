/* verify.h: checks a server's answers against the rows that it acknowledged, by the definitions in docs/api.md.
 *
 * The answers are collected first, and then one pass over the regenerated rows checks them all. Knowing the answer
 * makes even a percentile cheap to check exactly: it is enough to count the values on either side of it. */
#pragma once

#include <jansson.h>

#include "check/page_query.h"
#include "workload/request_list.h"

typedef struct {
    page_query query;
    json_t *reply;                  /* The caller owns this. It is NULL for a trace that was not found. */
    size_t page_index, query_index; /* These say which page sent the query, and which of its queries it is. */

    /* The caller leaves these zero, and verify_answers sets them. */
    bool wrong;
    error why;
    uint64_t matched_rows;
} answer;

/* Checks each answer, and marks those that are wrong. A wrong answer is no failure: this fails only after an interrupt,
 * or if memory runs out. No thread may add to the list meanwhile. */
bool verify_answers(request_list *l, answer *answers, size_t count, error *err);
