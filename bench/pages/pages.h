/* pages.h: the pages that are timed, and the questions that each asks. */
#pragma once

#include "check/page_query.h"
#include "workload/request_list.h"

#define PAGE_QUERIES_MAX 8
#define PAGES_MAX 24
/* A list starts with the pages of the published benchmark. */
#define PAGES_PUBLISHED 3

typedef struct {
    char name[48];
    page_query queries[PAGE_QUERIES_MAX];
    size_t query_count;
} page;

typedef struct {
    page pages[PAGES_MAX];
    size_t count;
} page_list;

/* Over the 24 hours before `to_ns`. */
void pages_published(const workload *w, int64_t to_ns, page_list *out);
/* One page that has to read every row of these logs. */
void pages_slow(const request_list *logs, page_list *out);
/* The published pages and all the others, for the rows that the ledger holds. */
bool pages_all(const request_list *l, page_list *out, error *err);
