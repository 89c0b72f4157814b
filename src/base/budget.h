/* budget.h: how the memory limit is kept.
 *
 * The limit is divided into budgets, one per kind of work, so that no kind can starve another. A request or a query
 * draws on its budget through an account, and arenas, buffers and tables charge that account as they grow. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/mutex.h"

/* Any thread may use a budget. Its lock guards `used` and `waiters`. */
typedef struct {
    const char *purpose; /* Completes "the share of --memory-limit for ...". */
    size_t limit;
    size_t reserved; /* This much is kept for small accounts, so that a large one cannot shut them out. */
    size_t used;
    unsigned waiters;
    void (*on_wait)(void *context); /* Tells whoever can free memory that someone waits for it. */
    void *on_wait_context;
    mutex lock;
    pthread_cond_t released;
} budget;

/* Makes a budget with nothing reserved. A caller that sets `reserved` does so before the budget is first used. */
void budget_init(budget *b, const char *purpose, size_t limit);
void budget_destroy(budget *b);
/* Sets what is called when a thread starts to wait for memory. Call this while no other thread uses the budget. */
void budget_on_wait(budget *b, void (*callback)(void *context), void *context);
size_t budget_used(budget *b);
bool budget_has_waiters(budget *b);
/* Takes bytes from the budget, and waits for them until the steady time `deadline_ns`. A deadline of 0 does not wait.
 * Returns false, having taken nothing, if they did not become free in time. */
bool budget_acquire(budget *b, size_t bytes, int64_t deadline_ns);
/* Gives back bytes that budget_acquire took, and wakes those who wait. */
void budget_release(budget *b, size_t bytes);

/* The workers of one query may share an account. A function that takes one also takes NULL, and then counts nothing. */
typedef struct {
    budget *from;
    int64_t deadline_ns;   /* How long a charge may wait, as in budget_acquire. */
    atomic_size_t held;    /* What has been charged and not yet refunded. */
    atomic_size_t refused; /* The size of the last charge that found the budget in use. */
    atomic_bool too_large; /* A charge failed that the budget could not meet even if it were empty. */
} account;

/* Returns the most that the account could still be charged, if it had the budget to itself. */
size_t account_room(const account *a);
/* Takes bytes from the budget for this account. If that fails, the account remembers why, for account_fail. */
bool account_charge(account *a, size_t bytes);
void account_refund(account *a, size_t bytes);

/* These are realloc and free, which also charge and refund the account. If the first fails, the old block stays. */
void *account_realloc(account *a, void *block, size_t old_size, size_t new_size);
void account_free(account *a, void *block, size_t size);

/* Sets the error for a failed allocation: ERR_LIMIT if it can never fit, and otherwise ERR_BUSY. account_fail does the
 * same and is false, so that it can be returned. */
void account_explain(const account *a, error *err);
#define account_fail(a, err) (account_explain(a, err), false)
