/* cancel.h: tells long work to stop, because its deadline has passed or nobody waits for it any more. */
#pragma once

#include <stdatomic.h>

#include "base/clock.h"
#include "base/error.h"

typedef struct {
    int64_t deadline_ns; /* On the steady clock. */
    atomic_bool requested;
} cancel;

/* Asks the work to stop. Any thread may call this. */
static inline void cancel_request(cancel *c) { atomic_store_explicit(&c->requested, true, memory_order_relaxed); }

/* Returns true while the work may go on, and otherwise fails with ERR_CANCELLED or ERR_TIMEOUT. Long work calls this at
 * least every few milliseconds. */
static inline bool cancel_check(const cancel *c, error *err) {
    if (atomic_load_explicit(&c->requested, memory_order_relaxed)) return error_fail(err, ERR_CANCELLED, "cancelled");
    if (clock_steady_ns() < c->deadline_ns) return true;
    return error_fail(err, ERR_TIMEOUT, "the query passed its deadline; narrow the time range or the filter");
}
