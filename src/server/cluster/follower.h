/* follower.h: a server whose settings belong to another, its primary (docs/engines.md).
 *
 * Its catalog is a copy, which one thread keeps fresh by long polling: it always has a request waiting at the primary,
 * which answers when the settings change. */
#pragma once

#include "accounts/accounts.h"

typedef struct follower follower;

/* Makes the catalog a copy of the primary's. If the primary does not answer, a copy from an earlier run will do. It
 * borrows both strings, and `url` has no slash at its end. */
bool follower_open(const char *url, const char *secret, catalog *c, follower **out, error *err);
/* Starts the thread that keeps the copy fresh. That refreshes `a` after each change, so `a` must outlive the follower.
 */
bool follower_start(follower *f, accounts *a, error *err);
/* Stops the thread and frees the follower, which may be NULL. No route may be running. */
void follower_close(follower *f);

/* Call this in place of a route's function, on a worker thread. It has the primary answer the request, and waits until
 * the copy has what that changed. Fails with ERR_BUSY if the primary does not answer. */
bool follower_forward(follower *f, route_call *call, error *err);
/* Returns whether the last request for the settings failed. Any thread may ask. */
bool follower_is_cut_off(const follower *f);
