/* sealer.h: the thread that makes every change to the segments: seals, maintenance and imports of history.
 *
 * Seals and maintenance take turns, so that neither can starve the other. Each change is about as much work as one
 * seal, and has all of the memory for sealing to itself. schedule.h says when each is due. */
#pragma once

#include "store/native/native_store.h"
#include "store/summary/history.h"

typedef struct sealer sealer;

/* Returns NULL if there is no memory. */
sealer *sealer_create(native_store *s);
/* The sealer may be NULL. Its thread does not run. */
void sealer_destroy(sealer *t);

/* Hands the sealer's role (store_lock.h) from the calling thread to a new one. */
bool sealer_start(sealer *t, error *err);
/* Ends the thread after its current change, if it runs. The role passes to the calling thread. */
void sealer_stop(sealer *t);

/* Has the thread store a page of history, and waits for that. The caller does not hold the store's lock. */
bool sealer_import_history(sealer *t, history_import *asked);

/* These two need the lock. */

/* Whether a seal or a step of maintenance is under way or due. */
bool sealer_has_work(const sealer *t);
/* Returns the failure that keeps rows from leaving the head, or NULL. The error lasts until the lock is released. */
const error *sealer_blocking_failure(const sealer *t);
