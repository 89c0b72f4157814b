/* history.h: stores a page of history, which `pintail migrate` brings from another server, as a summary without rows.
 */
#pragma once

#include "store/native/native_store.h"
#include "store/summary/history.h"

/* Makes and commits one change. Only the sealer may call this, without the store's lock, and while no change is
 * unsaved. */
bool native_history_store(native_store *s, const history_import *asked, error *err);
