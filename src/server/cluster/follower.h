/* follower.h: a server whose settings belong to another, its primary (docs/engines.md).
 *
 * Its catalog is a copy, which one thread keeps fresh by always having a request with the primary. */
#pragma once

#include "accounts/accounts.h"

typedef struct follower follower;

/* Makes the catalog a copy of the primary's. If that is away, an earlier copy will do. Borrows both texts; `url` has no
 * slash at its end. */
bool follower_open(const char *url, const char *secret, catalog *c, follower **out, error *err);
/* Starts the thread. */
bool follower_start(follower *f, accounts *a, error *err);
/* Takes NULL. No route may be running. */
void follower_close(follower *f);

/* In place of a route's function: has the primary answer, and waits until the copy has what that changed. */
bool follower_forward(follower *f, route_call *call, error *err);
/* Whether the last request for the settings failed. From any thread. */
bool follower_is_cut_off(const follower *f);
