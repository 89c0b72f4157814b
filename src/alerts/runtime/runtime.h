/* runtime.h: the parts of running alerts, as the routes reach them. */
#pragma once

#include "alerts/runtime/evaluator.h"

/* None of these members changes while the alerts are open. */
typedef struct alerts {
    alerts_options options;
    alert_store *store;
    alert_dispatcher *dispatcher;
    alert_evaluator *evaluator;
} alerts;

/* Loads the settings again and puts them in force. The caller holds the catalog's lock, and not the store's. */
bool alerts_reload(alerts *a, int64_t now_ns, error *err);
