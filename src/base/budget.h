/* budget.h: how the memory limit is kept.
 *
 * The limit is divided into budgets, one per kind of work, so that no kind can starve another. A request or a query
 * draws on its budget through an account, and arenas, buffers and tables charge that account as they grow. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/mutex.h"

/* Shared between threads. */
typedef struct {
    const char *purpose; /* Completes "the share of --memory-limit for ...". */
    size_t limit;
    size_t reserved; /* Only for small accounts, so that a large one cannot shut them out. Set it before any use. */
    size_t used;
    unsigned waiters;
    void (*on_wait)(void *context); /* Tells whoever can free memory that someone waits for it. */
    void *on_wait_context;
    mutex lock;
    pthread_cond_t released;
} budget;

void budget_init(budget *b, const char *purpose, size_t limit);
void budget_destroy(budget *b);
/* Call it while no other thread uses the budget. */
void budget_on_wait(budget *b, void (*callback)(void *context), void *context);
size_t budget_used(budget *b);
bool budget_has_waiters(budget *b);
/* Waits for room until the steady time `deadline_ns`; 0 does not wait. */
bool budget_acquire(budget *b, size_t bytes, int64_t deadline_ns);
void budget_release(budget *b, size_t bytes);

/* Used by one thread at a time. Wherever an account is taken, NULL means that nothing is counted. */
typedef struct {
    budget *from;
    int64_t deadline_ns; /* As for budget_acquire. */
    size_t held;
    size_t refused; /* The size of the last charge that found the budget in use. */
    bool too_large; /* A charge failed that the budget could not meet even if it were empty. */
} account;

/* The most that the account could still be charged, if the budget were its alone. */
size_t account_room(const account *a);
bool account_charge(account *a, size_t bytes);
void account_refund(account *a, size_t bytes);

/* realloc and free, counted. On failure the old block stays. */
void *account_realloc(account *a, void *block, size_t old_size, size_t new_size);
void account_free(account *a, void *block, size_t size);

/* Explains a failed allocation: ERR_LIMIT if it can never fit, else ERR_BUSY. account_fail is always false. */
void account_explain(const account *a, error *err);
#define account_fail(a, err) (account_explain(a, err), false)
