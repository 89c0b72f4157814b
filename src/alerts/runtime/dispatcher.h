/* dispatcher.h: sends the outbox's notices to their channels, and pings the heartbeat's address. */
#pragma once

#include "alerts/state/store.h"

typedef struct alert_dispatcher alert_dispatcher;

/* Borrows both arguments. Returns NULL if there is no memory. */
alert_dispatcher *dispatcher_create(const alerts_options *options, alert_store *store);
bool dispatcher_start(alert_dispatcher *d, error *err);
/* Stops the thread and all deliveries. One that is cut short counts as no attempt. Does nothing if `d` is NULL. */
void dispatcher_destroy(alert_dispatcher *d);

/* The functions below need the store's lock. */

/* Makes the dispatcher look at the outbox again. */
void dispatcher_wake(alert_dispatcher *d);
/* Says whether the heartbeat should be pinged. Each round of the evaluator decides that anew. */
void dispatcher_set_ping_due(alert_dispatcher *d, bool is_due);

typedef struct {
    int64_t tried_ns; /* When the last ping began, or 0. */
    bool failed;      /* If so, `problem` says why. */
    error problem;
} heartbeat_status;

const heartbeat_status *dispatcher_heartbeat(const alert_dispatcher *d);
