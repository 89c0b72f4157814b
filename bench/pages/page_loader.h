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
    uint64_t matched_rows[PAGE_QUESTIONS_MAX];
} probe_finding;

/* `{.target = t, .ledger = l}` is ready, once it has pages. They may be replaced by the same over another range. */
typedef struct {
    target *target;
    ledger *ledger;
    client *client; /* Needed only on a thread other than the main one. */
    page_list list;
    probe_finding findings[PAGES_MAX];
    buffer answers;
    int64_t loads;
} prober;

/* Asks a page's questions one after another, and gives the time that they took together. What goes wrong with the page
 * becomes its finding; this fails only if the run cannot go on. */
bool probe_load(prober *p, size_t page_index, double *elapsed_ms, error *err);
/* Checks the answers since the last audit. Nothing may be recorded in the ledger meanwhile. */
bool probe_audit(prober *p, error *err);
/* Adds the page's name and finding to a row of results, and says what was wrong with it. */
void probe_describe(const prober *p, size_t page_index, json_t *row);
/* The worst of the first `count` pages. */
verdict probe_worst(const prober *p, size_t count);
void probe_free(prober *p);

/* Fails unless the server is a Pintail that holds no rows of the signal, so that the ledger knows all that it has. */
bool probe_check_empty(target *t, signal_kind signal, error *err);
/* The outcome of a run: a slow page is a result, but a wrong or failed one is an error. */
bool probe_check_verdict(verdict worst, error *err);
