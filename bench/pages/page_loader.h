/* page_loader.h: loads one signal's pages against the clock, keeps the answers, and has them checked. */
#pragma once

#include "check/verify.h"
#include "pages/pages.h"
#include "target/target.h"

/* From best to worst. A page gets the worst of its loads. */
typedef enum { VERDICT_RIGHT, VERDICT_TIMEOUT, VERDICT_FAILED, VERDICT_WRONG } verdict;

typedef struct {
    verdict verdict;
    error problem; /* Unless it is right. */
    uint64_t matched_rows[PAGE_QUERIES_MAX];
} page_outcome;

/* `{.target = t, .ledger = l}` is ready, once it has pages. They may be replaced by the same over another range. */
typedef struct {
    target *target;
    request_list *acknowledged;
    target_client *client; /* Needed only on a thread other than the main one. */
    page_list list;
    page_outcome outcomes[PAGES_MAX];
    buffer answers;
    int64_t loads;
} page_loader;

/* Asks a page's questions one after another, and gives the time that they took together. What goes wrong with the page
 * becomes its finding; this fails only if the run cannot go on. */
bool page_loader_load(page_loader *p, size_t page_index, double *elapsed_ms, error *err);
/* Checks the answers since the last audit. Nothing may be recorded in the ledger meanwhile. */
bool page_loader_verify(page_loader *p, error *err);
/* Adds the page's name and finding to a row of results, and says what was wrong with it. */
void page_loader_describe(const page_loader *p, size_t page_index, json_t *row);
/* The worst of the first `count` pages. */
verdict page_loader_worst(const page_loader *p, size_t count);
void page_loader_free(page_loader *p);

/* Fails unless the server is a Pintail that holds no rows of the signal, so that the ledger knows all that it has. */
bool page_loader_check_empty(target *t, signal_kind signal, error *err);
/* The outcome of a run: a slow page is a result, but a wrong or failed one is an error. */
bool verdict_check(verdict worst, error *err);
