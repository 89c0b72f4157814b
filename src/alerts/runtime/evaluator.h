/* evaluator.h: evaluates every rule in each of its projects, once an interval. One such pass is a round.
 *
 * An evaluation works on a copy of its rule state, without the store's lock, and then commits the copy with its
 * notices. So the routes never wait for a query, and a query that fails changes nothing. */
#pragma once

#include "alerts/runtime/dispatcher.h"

typedef struct alert_evaluator alert_evaluator;

/* Borrows its arguments. Returns NULL if there is no memory. */
alert_evaluator *evaluator_create(const alerts_options *options, alert_store *store, alert_dispatcher *dispatcher,
                                  int64_t now_ns);
/* Starts the thread, which runs rounds by the wall clock. */
bool evaluator_start(alert_evaluator *e, error *err);
/* Cancels the round that is running, and stops the thread. Does nothing if `e` is NULL. */
void evaluator_destroy(alert_evaluator *e);

/* Runs one round as of `now_ns`. Only one thread at a time may call this, without the store's lock. */
void evaluator_run_round(alert_evaluator *e, int64_t now_ns);
/* Returns the tracker of late rows, which any thread may use. */
lateness *evaluator_lateness(alert_evaluator *e);

/* The functions below need the store's lock. */

/* Makes the thread run a round now. */
void evaluator_wake(alert_evaluator *e);
/* Returns the server's health as of the last round. */
const server_health *evaluator_health(const alert_evaluator *e);
