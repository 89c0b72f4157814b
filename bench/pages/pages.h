/* pages.h: the pages that are timed, and the queries that each sends. Each function replaces what `out` holds. */
#pragma once

#include "check/page_query.h"
#include "workload/request_list.h"

#define PAGE_QUERIES_MAX 8
#define PAGES_MAX 24
/* A signal's list starts with this many pages from Traceway's published benchmark. */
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

/* Lists the published pages, over the 24 hours before `to_ns`. */
void pages_published(const workload *w, int64_t to_ns, page_list *out);
/* Lists one page that makes the server read every row of these logs. It looks for a part of an attribute that has many
 * values, so no summary answers it, no index narrows it, and no small dictionary decides it. */
void pages_slow(const request_list *logs, page_list *out);
/* Lists the published pages and then all the others, for the rows of `l`, which must not be empty. It fails only if
 * memory runs out. */
bool pages_all(const request_list *l, page_list *out, error *err);
