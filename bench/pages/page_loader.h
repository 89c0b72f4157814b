/* page_loader.h: loads and times one signal's pages, keeps the answers, and has them checked. One thread at a time uses
 * a loader. */
#pragma once

#include "check/verdict.h"
#include "check/verify.h"
#include "pages/pages.h"
#include "target/target.h"

/* A page gets the worst verdict of all its loads. */
typedef struct {
    verdict verdict;
    error problem; /* This says what went wrong, unless the verdict is VERDICT_RIGHT. */
    uint64_t matched_rows[PAGE_QUERIES_MAX];
} page_outcome;

/* Set `target`, `acknowledged` and `list`, and leave the other members zero. Between loads, the list may be replaced by
 * the same pages over another range. */
typedef struct {
    target *target;
    request_list *acknowledged;
    target_client *client; /* A loader on another thread than the main one needs a connection of its own. */
    page_list list;
    page_outcome outcomes[PAGES_MAX];
    buffer answers; /* This is an array of the answers that have not been checked yet. */
    int64_t loads;  /* Each load so far extends the next one's range by a nanosecond. */
} page_loader;

/* Sends a page's queries one after another, and gives the time that they took together. Whatever goes wrong with the
 * page becomes its outcome; this fails only if the run cannot go on. */
bool page_loader_load(page_loader *p, size_t page_index, double *elapsed_ms, error *err);
/* Checks the answers that have arrived since the last call, and updates the outcomes. No thread may add to the
 * acknowledged requests meanwhile. */
bool page_loader_verify(page_loader *p, error *err);
/* Adds the page's name and outcome to a row of results. If anything was wrong with the page, it also prints that. */
void page_loader_describe(const page_loader *p, size_t page_index, json_t *row);
/* Returns the worst verdict of the first `count` pages. */
verdict page_loader_worst(const page_loader *p, size_t count);
void page_loader_free(page_loader *p);

/* Fails unless the server is a Pintail that holds no rows of the signal. Answers can only be checked if the benchmark
 * sent every row. */
bool page_loader_check_empty(target *t, signal_kind signal, error *err);
