/* repair.h: finds damage in segments, and mends what can be mended.
 *
 * A damaged segment is replaced by a new one with all that can still be read of it. If that is not everything, its
 * files are set aside, and a gap in the manifest makes answers say so. A running server does this as a step of
 * maintenance (maintenance.h), for the segments in which a reader has met damage. */
#pragma once

#include "store/native/native_store.h"

/* Does the work of `pintail check`: verifies every segment, and repairs those that are damaged. The store's threads
 * have been stopped. */
bool repair_check_all(native_store *s, engine_check *check, error *err);
